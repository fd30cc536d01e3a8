# These need only a C library, so the unit tests build them for the host.
shell_portable_sources = files(
    'memory.c',
    'variables.c',
    'editor/complete.c',
    'editor/editor.c',
    'editor/keyboard.c',
    'editor/screen.c',
    'syntax/arena.c',
    'syntax/expand.c',
    'syntax/lexer.c',
    'syntax/parser.c',
    'syntax/source.c',
)

shell_sources = shell_portable_sources + files(
    'accelerator.c',
    'command.c',
    'confine.c',
    'descriptors.c',
    'execute.c',
    'jobs.c',
    'launch.c',
    'main.c',
    'prefix.c',
    'prompt.c',
    'remote.c',
    'services.c',
    'shell.c',
    'timing.c',
    'builtins/builtins.c',
    'builtins/control.c',
    'builtins/directory.c',
    'builtins/mount.c',
    'builtins/snapshot.c',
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
