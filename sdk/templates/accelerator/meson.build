project('@MESON_NAME@', 'c', default_options: ['c_std=gnu11', 'buildtype=debugoptimized'])

skerry = find_program('skerry')
logic = dependency('skerry-logic', fallback: 'skerry', native: true)

# A logic runs on the host, within QEMU.
hex = shared_module('hex', 'hex.c', name_prefix: '', dependencies: logic, native: true)

# It names the logic by a relative path, so it has to lie beside it.
board = configure_file(input: 'board.toml', output: 'board.toml', copy: true)

test(
    'hex',
    skerry,
    args: [
        ['run', '--board', board, '--add', files('hex'), '--add', files('test.sh')],
        ['-c', 'sh -e test.sh'],
    ],
    depends: hex,
    timeout: 600,
)
