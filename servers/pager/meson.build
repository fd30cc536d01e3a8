pager_sources = util_intervals + files(
    'account.c',
    'clone.c',
    'fault.c',
    'file.c',
    'frame.c',
    'main.c',
    'region.c',
    'space.c',
    'table.c',
)

boot_programs += {
    'pager': executable(
        'pager',
        pager_sources,
        dependencies: payer,
    ),
}
