# All but x86/ also runs on the host, in the unit tests.
kernel_sources = util_format + files(
    'activate.c',
    'banks.c',
    'binding.c',
    'call.c',
    'cap.c',
    'counters.c',
    'decode.c',
    'dtu.c',
    'forward.c',
    'gang.c',
    'gate.c',
    'inspect.c',
    'kernel.c',
    'loader.c',
    'mapping.c',
    'memory.c',
    'panic.c',
    'pe.c',
    'pinned.c',
    'placement.c',
    'pool.c',
    'quota.c',
    'ready.c',
    'report.c',
    'revoke.c',
    'schedule.c',
    'semaphore.c',
    'service.c',
    'settings.c',
    'space.c',
    'switcher.c',
    'timers.c',
    'vpe.c',
    'watch.c',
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
