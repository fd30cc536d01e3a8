foreach name, sources : {'ring': pipe_ring, 'discipline': terminal_discipline}
    test(
        'file-' + name,
        executable(
            name,
            name + '.c',
            sources,
            dependencies: [sanitized, cmocka],
            build_by_default: false,
        ),
        suite: 'unit',
    )
endforeach
