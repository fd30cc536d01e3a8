# These need only a C library, so the unit tests build them for the host.
shell_portable_sources = files(
    'complete.c',
    'editor.c',
    'expand.c',
    'keyboard.c',
    'lexer.c',
    'memory.c',
    'parser.c',
    'screen.c',
    'source.c',
    'variables.c',
)

shell = executable(
    'shell',
    shell_portable_sources,
    'accelerator.c',
    'builtins.c',
    'command.c',
    'confine.c',
    'control.c',
    'descriptors.c',
    'directory.c',
    'execute.c',
    'jobs.c',
    'launch.c',
    'main.c',
    'mount.c',
    'prefix.c',
    'prompt.c',
    'services.c',
    'shell.c',
    'timing.c',
    c_args: '-D_GNU_SOURCE',
    dependencies: native,
)

root_files += {'bin/shell': shell}
boot_programs += {'shell': shell}
