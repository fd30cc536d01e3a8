fs_sources = files(
    'attributes.c',
    'data.c',
    'lease.c',
    'main.c',
    'names.c',
    'node.c',
    'pipe_key.c',
    'volume.c',
    'walk.c',
)

boot_programs += {
    'fs': executable(
        'fs',
        fs_sources,
        disk_sources,
        dependencies: file_server,
    ),
}
