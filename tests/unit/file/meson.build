foreach name, sources : {'ring': pipe_ring, 'discipline': terminal_discipline}
    test(
        'file-' + name,
        executable(
            'file-' + name,
            'test_' + name + '.c',
            sources,
            dependencies: [sanitized, unit_support],
            build_by_default: false,
        ),
        suite: 'unit',
    )
endforeach
