accel_machine = static_library(
    'accel-machine',
    '../dtu/fixture.c',
    'logics.c',
    'machine.c',
    'spaces.c',
    'streams.c',
    support_sources,
    link_with: dtu_rig,
    dependencies: [sanitized, unit_support],
)

foreach name : ['mmu', 'rasm', 'sasm', 'stack_core']
    program = executable(
        'accel-' + name.replace('_', '-'),
        'test_' + name + '.c',
        link_with: accel_machine,
        dependencies: [sanitized, unit_support],
    )
    test(program.name(), program, suite: 'unit')
endforeach

test(
    'accel-supervisor',
    executable(
        'accel-supervisor',
        'test_supervisor.c',
        link_with: accel_machine,
        dependencies: [sanitized, unit_support],
    ),
    args: [stack_supervisor, stack_upper],
    suite: 'unit',
)
