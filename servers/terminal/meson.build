terminal_discipline = files('discipline.c')

boot_programs += {
    'terminal': executable(
        'terminal',
        'input.c',
        'main.c',
        'output.c',
        terminal_discipline,
        dependencies: file_server,
    ),
}
