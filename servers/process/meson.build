boot_programs += {
    'process': executable(
        'process',
        'job.c',
        'link.c',
        'main.c',
        'table.c',
        dependencies: native,
    ),
}
