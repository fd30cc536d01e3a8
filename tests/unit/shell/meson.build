shell_under_test = static_library(
    'shell-under-test',
    shell_portable_sources,
    'support.c',
    c_args: '-D_GNU_SOURCE',
    dependencies: [sanitized, unit_support],
)

foreach name : ['parser', 'expand', 'editor']
    test(
        'shell-' + name,
        executable(
            'shell-' + name,
            'test_' + name + '.c',
            c_args: '-D_GNU_SOURCE',
            link_with: shell_under_test,
            dependencies: [sanitized, unit_support],
        ),
        suite: 'unit',
    )
endforeach
