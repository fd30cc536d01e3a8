file_sources = files(
    'connection.c',
    'control.c',
    'descriptor.c',
    'inherit.c',
    'mount.c',
    'multiplex.c',
    'path.c',
    'transfer.c',
)
