boot_programs += {
    'process': executable(
        'process',
        'group.c',
        'job.c',
        'link.c',
        'main.c',
        'signal.c',
        'table.c',
        'wait.c',
        dependencies: native,
    ),
}
