# The probe, as each kind of static executable that the POSIX layer must run
probe_sources = files(
    'copies.c',
    'entry.c',
    'files.c',
    'locks.c',
    'main.c',
    'memory.c',
    'names.c',
    'paging.c',
    'process.c',
    'sending.c',
    'signals.c',
    'skerry.c',
    'streams.c',
    'support.c',
    'terminal.c',
    'threads.c',
)
probe_args = ['-D_GNU_SOURCE']

probe_objects = static_library(
    'probe',
    probe_sources,
    c_args: probe_args,
    pic: true,
)
executable('probe-glibc', link_whole: probe_objects, link_args: '-static')
executable('probe-pie', link_whole: probe_objects, link_args: '-static-pie')
executable('probe-native', probe_sources, c_args: probe_args, dependencies: native)

custom_target(
    input: probe_sources,
    output: 'probe-musl',
    command: [
        find_program('musl-gcc'),
        ['-static', '-O2', probe_args],
        ['@INPUT@', '-o', '@OUTPUT@'],
    ],
    depend_files: 'probe.h',
    build_by_default: true,
)

executable('crash', 'crash.c', link_args: '-static')

subdir('spawner')

executable(
    'jobs',
    'family.c',
    'jobs.c',
    'support.c',
    c_args: probe_args,
    link_args: '-static',
)
