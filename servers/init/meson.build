init = executable(
    'init',
    'boot.c',
    'main.c',
    'port.c',
    'program.c',
    dependencies: native,
)
boot_programs += {'init': init}
