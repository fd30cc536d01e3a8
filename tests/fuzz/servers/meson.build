# Coverage of the kernel and the DTUs would only slow these targets down.
server_machine = static_library(
    'server-machine',
    kernel_test_sources,
    '../../unit/dtu/rig.c',
    dtu_sources,
    '../../unit/disk/fixture.c',
    disk_sources,
    disk_check_sources,
    'board.c',
    'client.c',
    'files.c',
    'harness.c',
    'heap.c',
    'port.c',
    'program.c',
    'volumes.c',
    c_args: '-fno-strict-aliasing',
    include_directories: native_include,
    dependencies: [sanitized_unguided, unit_support],
    build_by_default: false,
)

server_moves = static_library(
    'server-moves',
    'file_moves.c',
    'hostile.c',
    include_directories: native_include,
    dependencies: [sanitized, unit_support],
    build_by_default: false,
)

# The headers in seam/util/ take the place of those in util/.
server_options = {
    'include_directories': native_include,
    'dependencies': [
        sanitized,
        declare_dependency(
            compile_args: '-iquote' + meson.current_source_dir() / 'seam',
        ),
    ],
    'gnu_symbol_visibility': 'hidden',
    'build_by_default': false,
}

server_library_sources = util_format + file_server_sources + payer_sources
foreach name : [
    'capability',
    'clock',
    'dtu',
    'endpoint',
    'flat',
    'gate',
    'reply',
    'schedule',
    'server',
    'session',
    'syscall',
]
    server_library_sources += files('../../../userland/lib' / name + '.c')
endforeach
server_library = static_library(
    'server-library',
    server_library_sources,
    kwargs: server_options,
)

server_images = {}
foreach name, sources : {
    'fs': fs_sources + disk_sources,
    'pager': pager_sources,
    'pipe': pipe_sources,
    'process': process_sources,
    'terminal': terminal_sources + terminal_discipline,
}
    server_images += {
        name: shared_library(
            name + '-image',
            'seam/image.c',
            sources,
            c_args: '-DIMAGE=@0@_image'.format(name),
            link_with: server_library,
            link_args: [
                '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free',
                '-Wl,--defsym=image_data=ADDR(.data)',
                '-Wl,--defsym=image_data_end=ADDR(.data)+SIZEOF(.data)',
                '-Wl,--defsym=image_bss=ADDR(.bss)',
            ],
            kwargs: server_options,
        ),
    }
endforeach

foreach name, runs : {
    'fs': 1000,
    'pager': 700,
    'pipe': 1200,
    'process': 1200,
    'terminal': 1000,
}
    fuzz_targets += {
        name: {
            'main': 'servers' / name + '.c',
            'runs': runs,
            'max_size': 1024,
            'include_directories': native_include,
            'link_with': [
                server_moves,
                server_machine,
                server_images[name],
                name == 'pager' ? server_images['fs'] : [],
            ],
        },
    }
endforeach
