terminal_discipline = files('discipline.c')

terminal_sources = files('input.c', 'main.c', 'output.c')

boot_programs += {
    'terminal': executable(
        'terminal',
        terminal_sources,
        terminal_discipline,
        dependencies: file_server,
    ),
}
