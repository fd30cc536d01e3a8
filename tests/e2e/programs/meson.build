# What the end-to-end tests run. They compile the other sources here themselves.
e2e_programs = [
    shared_module('deal', 'deal.c', name_prefix: '', dependencies: logic_interface),
]
foreach name : [
    'accelerated',
    'actor',
    'gangs',
    'giant',
    'misuse',
    'scene',
    'traced',
    'unruly',
]
    e2e_programs += executable(name, name + '.c', dependencies: native)
endforeach

# The programs that the tests of GDB look at, unoptimised
subject_options = {'override_options': ['optimization=0']}
subject_args = ['-DFIRST_COUNT=5']

e2e_programs += [
    executable('family', 'family.c', dependencies: native, kwargs: subject_options),
    custom_target(
        input: 'subject.c',
        output: 'subject-musl',
        command: [
            find_program('musl-gcc'),
            ['-static', '-g', subject_args, '@INPUT@', '-o', '@OUTPUT@'],
        ],
        build_by_default: true,
    ),
]

# The twin is another program, with the same code at the same addresses.
foreach name, arguments : {'subject': subject_args, 'twin': ['-DFIRST_COUNT=1000']}
    e2e_programs += executable(
        name,
        'subject.c',
        c_args: arguments,
        dependencies: native,
        kwargs: subject_options,
    )
endforeach

foreach name, linking : {'glibc': '-static', 'pie': '-static-pie'}
    e2e_programs += executable(
        f'subject-@name@',
        'subject.c',
        c_args: [subject_args, '-fPIE'],
        link_args: linking,
        kwargs: subject_options,
    )
endforeach

# The rival is another program too, with the same code at the same addresses.
foreach name, estate : {'heir': '-DESTATE=5', 'rival': '-DESTATE=1000'}
    e2e_programs += executable(
        name,
        'heir.c',
        c_args: estate,
        link_args: '-static',
        kwargs: subject_options,
    )
endforeach
e2e_programs += executable(
    'heir-native',
    'heir.c',
    c_args: '-DESTATE=5',
    dependencies: native,
    kwargs: subject_options,
)
e2e_programs += custom_target(
    input: 'heir.c',
    output: 'heir-musl',
    command: [
        find_program('musl-gcc'),
        ['-static', '-g', '-DESTATE=5', '@INPUT@', '-o', '@OUTPUT@'],
    ],
    build_by_default: true,
)
