posix_args = ['-D_GNU_SOURCE']
posix_support = files('handlers.c', 'support.c')

posix_programs = {
    'probe': {
        'sources': files(
            'copies.c',
            'entry.c',
            'files.c',
            'locks.c',
            'main.c',
            'memory.c',
            'names.c',
            'paging.c',
            'polling.c',
            'process.c',
            'sending.c',
            'signals.c',
            'skerry.c',
            'streams.c',
            'terminal.c',
            'threads.c',
        ),
        'headers': files('polling.h', 'probe.h'),
        'links': {'glibc': ['-static'], 'pie': ['-static-pie']},
    },
    'spawner': {
        'sources': files(
            'spawner/exec.c',
            'spawner/fork.c',
            'spawner/main.c',
            'spawner/programs.c',
            'spawner/roles.c',
            'spawner/room.c',
            'spawner/skerry.c',
            'spawner/threads.c',
            'spawner/vfork.c',
        ),
        'headers': files('spawner/spawner.h'),
        'links': {
            'glibc': ['-static'],
            # Its segments share pages, so the loader copies them. Linux cannot run it.
            # Below the sections' alignment of 64, ld might end a segment within the code's
            # last page, which would then get the rights of the constants after it.
            'packed': [
                '-static',
                '-Wl,-z,max-page-size=64,-z,common-page-size=64',
                '-Wl,-z,norelro,-z,noseparate-code',
            ],
        },
    },
}

# Each is built with glibc for each of its links, as NAME-native and as NAME-musl.
foreach name, program : posix_programs
    sources = program['sources'] + posix_support

    # First, since clang-tidy takes a file's first command, and needs glibc's.
    objects = static_library(name, sources, c_args: posix_args, pic: true)
    foreach kind, link_args : program['links']
        executable(f'@name@-@kind@', link_whole: objects, link_args: link_args)
    endforeach
    executable(name + '-native', sources, c_args: posix_args, dependencies: native)
    custom_target(
        input: sources,
        output: name + '-musl',
        command: [
            find_program('musl-gcc'),
            ['-static', '-O2', posix_args],
            ['@INPUT@', '-o', '@OUTPUT@'],
        ],
        depend_files: program['headers'] + files('handlers.h', 'support.h'),
        build_by_default: true,
    )
endforeach

executable('crash', 'crash.c', link_args: '-static')
executable(
    'entangled',
    'spawner/entangled.c',
    'support.c',
    c_args: posix_args,
    dependencies: native,
)
executable(
    'jobs',
    'family.c',
    'jobs.c',
    posix_support,
    c_args: posix_args,
    link_args: '-static',
)
