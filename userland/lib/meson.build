core_sources = files(
    'await.c',
    'capability.c',
    'clock.c',
    'counters.c',
    'dtu.c',
    'endpoint.c',
    'exit.c',
    'flat.c',
    'gate.c',
    'offload.c',
    'pager.c',
    'pages.c',
    'placement.c',
    'process.c',
    'reply.c',
    'schedule.c',
    'semaphore.c',
    'server.c',
    'session.c',
    'start.c',
    'syscall.c',
    'trace.c',
    'vpe.c',
    'load/clone.c',
    'load/description.c',
    'load/executable.c',
    'load/invocation.c',
    'load/load.c',
    'load/replace.c',
    'load/segments.c',
    'load/space.c',
    'load/stack.c',
)
subdir('file')

native_library = static_library(
    'native',
    core_sources,
    file_sources,
    # /lib/posix then keeps only what the POSIX layer uses.
    c_args: ['-ffunction-sections', '-fdata-sections'],
    dependencies: freestanding,
    include_directories: native_include,
    pic: false,
)

native_start = static_library(
    'native-start',
    'start_native.c',
    c_args: '-ffunction-sections',
    dependencies: freestanding,
    include_directories: native_include,
    pic: false,
)

# All that a native program links beside musl, as one object. Its own string
# functions and the POSIX layer's names are local to it, so that they neither
# replace nor collide with the C library's or the program's.
native_parts = [native_start, native_library, posix_layer, util_freestanding]
native_join = [
    cc.cmd_array(),
    ['-r', '-nostdlib', '-o', '@OUTPUT@'],
    ['-Wl,--whole-archive', '@INPUT@'],
]
native_localize = [
    find_program('objcopy'),
    ['--localize-hidden', '--wildcard'],
    ['-L', 'mem*', '-L', '!memory_*', '-L', 'str*'],
    ['-L', 'posix_*', '@INPUT@', '@OUTPUT@'],
]
native_whole = custom_target(
    input: native_parts,
    output: 'whole.o',
    command: native_join,
)
native_object = custom_target(
    input: native_whole,
    output: 'skerry-native.o',
    command: native_localize,
    build_by_default: true,
)
