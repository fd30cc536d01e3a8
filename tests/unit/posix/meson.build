test(
    'posix-ranges',
    executable(
        'posix-ranges',
        'test_ranges.c',
        meson.project_source_root() / 'userland/posix/memory/ranges.c',
        util_intervals,
        include_directories: native_include,
        dependencies: [sanitized, unit_support],
    ),
    suite: 'unit',
)
