accel_machine = static_library(
    'accel-machine',
    '../dtu/fixture.c',
    'logics.c',
    'machine.c',
    'spaces.c',
    'streams.c',
    support_sources,
    link_with: dtu_rig,
    dependencies: [sanitized, cmocka],
)

foreach name : ['mmu', 'rasm', 'sasm']
    program = executable(
        'accel-' + name,
        'test_' + name + '.c',
        link_with: accel_machine,
        dependencies: [sanitized, cmocka],
    )
    test('accel-' + name, program, suite: 'unit')
endforeach
