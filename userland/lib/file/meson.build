file_sources = files(
    'accelerator.c',
    'connection.c',
    'control.c',
    'descriptor.c',
    'inherit.c',
    'lock.c',
    'mount.c',
    'multiplex.c',
    'path.c',
    'poll.c',
    'ticket.c',
    'transfer.c',
)
