# All but x86/ also runs on the host, in the unit tests.
kernel_sources = util_format + files(
    # The loop, and what it takes in
    'kernel.c',
    'call.c',
    'decode.c',
    'report.c',
    'settings.c',
    'loader.c',
    'panic.c',
    # The only way to the hardware
    'dtu.c',
    # Capabilities, and what pays for them
    'cap.c',
    'revoke.c',
    'pool.c',
    'quota.c',
    # Communication
    'gate.c',
    'activate.c',
    'binding.c',
    'service.c',
    'semaphore.c',
    'watch.c',
    # Memory
    'memory.c',
    'mapping.c',
    'space.c',
    'pinned.c',
    # VPEs
    'vpe.c',
    'pe.c',
    'counters.c',
    'inspect.c',
    # Sharing PEs: the policy
    'schedule.c',
    'ready.c',
    'placement.c',
    'gang.c',
    'timers.c',
    # Sharing PEs: the mechanism
    'switcher.c',
    'banks.c',
    'forward.c',
)

kernel_invariants = files('invariants.c')

kernel_script = custom_target(
    input: 'x86/kernel.ld',
    output: 'kernel.ld',
    depfile: 'kernel.ld.d',
    command: preprocess_linker_script,
)

kernel_args = [
    '-mcmodel=kernel',
    '-mno-red-zone',
    '-fno-asynchronous-unwind-tables',
    # A call's arguments are read through its struct, from plain words.
    '-fno-strict-aliasing',
]

kernel_elf = executable(
    'kernel.elf',
    kernel_sources,
    kernel_invariants,
    'protocols.c',
    'x86/core.c',
    'x86/entry.S',
    c_args: kernel_args,
    dependencies: freestanding,
    link_with: util_freestanding,
    link_args: ['-T', kernel_script.full_path(), '-Wl,--build-id=none'],
    link_depends: kernel_script,
)

# For the SDK: util/ for any kernel, high or low in its address space. Meson's own
# archive is a thin one, which only names its objects.
kernel_util = static_library(
    'kernel-util',
    util_format + util_intervals + util_string,
    c_args: kernel_args + '-fno-builtin',
    dependencies: freestanding,
    pic: false,
)
kernel_util_archive = custom_target(
    input: kernel_util.extract_all_objects(recursive: true),
    output: 'libskerry-util.a',
    command: [find_program('ar'), 'rcsD', '@OUTPUT@', '@INPUT@'],
)
