project('@MESON_NAME@', 'c', default_options: ['c_std=gnu11', 'buildtype=debugoptimized'])

skerry = find_program('skerry')
native = dependency('skerry')

server = executable('server', 'server.c', dependencies: native)
client = executable('client', 'client.c', dependencies: native)

# It names the server by a relative path, so it has to lie beside it.
manifest = configure_file(input: 'system.toml', output: 'system.toml', copy: true)

test(
    'tickets',
    skerry,
    args: [
        ['run', '--manifest', manifest, '--add', client, '--add', files('test.sh')],
        ['-c', 'with tickets sh -e test.sh'],
    ],
    depends: server,
    timeout: 600,
)
