boot_programs += {
    'process': executable(
        'process',
        'job.c',
        'main.c',
        'table.c',
        dependencies: native,
    ),
}
