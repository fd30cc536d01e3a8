boot_programs += {
    'fs': executable(
        'fs',
        'attributes.c',
        'data.c',
        'lease.c',
        'main.c',
        'names.c',
        'node.c',
        'pipe_key.c',
        'volume.c',
        'walk.c',
        disk_sources,
        dependencies: file_server,
    ),
}
