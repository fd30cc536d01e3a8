process_sources = files(
    'cost.c',
    'count.c',
    'group.c',
    'job.c',
    'link.c',
    'main.c',
    'signal.c',
    'table.c',
    'wait.c',
)

boot_programs += {
    'process': executable(
        'process',
        process_sources,
        dependencies: payer,
    ),
}
