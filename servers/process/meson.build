boot_programs += {
    'process': executable(
        'process',
        'cost.c',
        'group.c',
        'job.c',
        'link.c',
        'main.c',
        'signal.c',
        'table.c',
        'wait.c',
        dependencies: payer,
    ),
}
