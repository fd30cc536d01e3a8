project('@MESON_NAME@', 'c', default_options: ['c_std=gnu11', 'buildtype=debugoptimized'])

skerry = find_program('skerry')
native = dependency('skerry')

hello = executable('hello', 'hello.c', dependencies: native)

test(
    'hello',
    skerry,
    args: ['run', '--add', hello, '--add', files('test.sh'), '-c', 'sh -e test.sh'],
    timeout: 600,
)
