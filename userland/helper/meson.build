helper_script = custom_target(
    input: 'helper.ld',
    output: 'helper.ld',
    depfile: 'helper.ld.d',
    command: preprocess_linker_script,
)

helper_elf = executable(
    'helper.elf',
    'core.c',
    'entry.S',
    'rctmux.c',
    'restart.c',
    'scratchpad.c',
    'trap.c',
    'vma.c',
    c_args: ['-mno-red-zone', '-fno-asynchronous-unwind-tables'],
    dependencies: freestanding,
    link_args: ['-T', helper_script.full_path(), '-Wl,--build-id=none'],
    link_depends: helper_script,
)
