disk_under_test = static_library(
    'disk-under-test',
    'fixture.c',
    disk_sources,
    disk_check_sources,
    dependencies: [sanitized, unit_support],
)

disk_sample = meson.current_source_dir() / 'version-1.disk'

foreach name : ['data', 'files', 'model', 'names']
    program = executable(
        'disk-' + name,
        'test_' + name + '.c',
        c_args: '-DSAMPLE_PATH="@0@"'.format(disk_sample),
        link_with: disk_under_test,
        dependencies: [sanitized, unit_support],
    )
    test('disk-' + name, program, suite: 'unit', timeout: 600)
endforeach
