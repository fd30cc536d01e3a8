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
        # Its string functions go by words, where those of musl go by bytes.
        objects: util_freestanding.extract_objects('string.c'),
    ),
}
