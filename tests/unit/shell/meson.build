shell_under_test = static_library(
    'shell-under-test',
    shell_portable_sources,
    'support.c',
    c_args: '-D_GNU_SOURCE',
    dependencies: [sanitized, cmocka],
    build_by_default: false,
)

foreach name : ['parser', 'expand', 'editor']
    test(
        'shell-' + name,
        executable(
            name,
            name + '.c',
            c_args: '-D_GNU_SOURCE',
            link_with: shell_under_test,
            dependencies: [sanitized, cmocka],
            build_by_default: false,
        ),
        suite: 'unit',
    )
endforeach
