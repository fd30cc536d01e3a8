project('@MESON_NAME@', 'c', default_options: ['c_std=gnu11', 'buildtype=debugoptimized'])

skerry = find_program('skerry')
bare = dependency('skerry-bare', fallback: 'skerry', native: true)

kernel = executable('kernel.elf', 'kernel.c', dependencies: bare, native: true)

# The status is the one with which the kernel powers off.
test('boot', skerry, args: ['run', '--kernel', kernel], timeout: 600)
