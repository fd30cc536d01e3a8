# The checks of fork and exec, against either C library and as a native program
spawner_sources = files('exec.c', 'fork.c', 'main.c', 'roles.c', 'room.c', 'skerry.c')

executable('spawner-glibc', spawner_sources, c_args: probe_args, link_args: '-static')
executable('spawner-native', spawner_sources, c_args: probe_args, dependencies: native)
custom_target(
    input: spawner_sources,
    output: 'spawner-musl',
    command: [
        find_program('musl-gcc'),
        ['-static', '-O2', probe_args],
        ['@INPUT@', '-o', '@OUTPUT@'],
    ],
    depend_files: 'spawner.h',
    build_by_default: true,
)

# Its segments share pages, so the loader copies them. Linux cannot run it.
executable(
    'spawner-packed',
    spawner_sources,
    c_args: probe_args,
    link_args: ['-static', '-Wl,-z,max-page-size=16,-z,common-page-size=16,-z,norelro,-z,noseparate-code'],
)
executable('entangled', 'entangled.c', c_args: probe_args, dependencies: native)
