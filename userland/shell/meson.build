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

shell_sources = shell_portable_sources + files(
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
)

shell = executable(
    'shell',
    shell_sources,
    c_args: '-D_GNU_SOURCE',
    dependencies: native_shared,
)

# Only init shares its library. Without what it never calls, this one has more
# room on the smallest scratchpad.
root_files += {
    'bin/shell': executable(
        'bin-shell',
        objects: shell.extract_objects(shell_sources),
        dependencies: native,
    ),
}
boot_programs += {'shell': shell}
