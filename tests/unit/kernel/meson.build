kernel_test_sources = [
    files('arguments.c', 'board.c', 'calls.c', 'dtus.c', 'machine.c', 'pages.c'),
    kernel_sources,
    kernel_invariants,
]

kernel_under_test = static_library(
    'kernel-under-test',
    kernel_test_sources,
    c_args: '-fno-strict-aliasing',
    dependencies: [sanitized, unit_support],
)

foreach name : [
    'banks',
    'capabilities',
    'gangs',
    'mappings',
    'random',
    'scheduling',
    'semaphores',
    'services',
    'switching',
    'vpes',
]
    program = executable(
        'kernel-' + name,
        'test_' + name + '.c',
        link_with: [kernel_under_test, dtu_rig],
        dependencies: [sanitized, unit_support],
    )
    test('kernel-' + name, program, suite: 'unit', timeout: 600)
endforeach
