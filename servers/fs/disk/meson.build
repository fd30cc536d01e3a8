# The on-disk code is compiled into each of its users, for guest or host.
disk_sources = files(
    'cache.c',
    'data.c',
    'directory.c',
    'format.c',
    'inode.c',
    'node.c',
    'space.c',
    'tree.c',
    'volume.c',
)
disk_check_sources = files('check.c', 'check_items.c')
