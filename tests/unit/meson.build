# For assertions.h and random.h
unit_support = declare_dependency(
    dependencies: dependency('cmocka'),
    link_with: static_library('unit-random', 'random.c', dependencies: host),
)

subdir('dtu')
subdir('accel')
subdir('kernel')
subdir('disk')
subdir('shell')
subdir('file')
subdir('posix')

guest_strings = custom_target(
    input: util_freestanding.extract_objects('string.c'),
    output: 'guest-strings.o',
    command: ['objcopy', '--prefix-symbols=guest_', '@INPUT@', '@OUTPUT@'],
)
test(
    'string',
    executable(
        'string',
        'test_string.c',
        guest_strings,
        link_args: '-no-pie',
        dependencies: [sanitized, unit_support],
    ),
    suite: 'unit',
)
