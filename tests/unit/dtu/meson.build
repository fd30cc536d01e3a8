dtu_rig = static_library(
    'dtu-rig',
    'rig.c',
    dtu_sources,
    dependencies: [sanitized, unit_support],
)

foreach name : [
    'banks',
    'commands',
    'counters',
    'messages',
    'switching',
    'translation',
]
    program = executable(
        'dtu-' + name,
        'fixture.c',
        'test_' + name + '.c',
        link_with: dtu_rig,
        dependencies: [sanitized, unit_support],
    )
    test('dtu-' + name, program, suite: 'unit', timeout: 600)
endforeach
