boot_programs += {
    'pager': executable(
        'pager',
        'account.c',
        'clone.c',
        'fault.c',
        'file.c',
        'frame.c',
        'main.c',
        'region.c',
        'space.c',
        'table.c',
        dependencies: payer,
    ),
}
