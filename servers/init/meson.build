init = executable(
    'init',
    'boot.c',
    'main.c',
    'port.c',
    'program.c',
    'restart.c',
    'service.c',
    dependencies: native,
)
boot_programs += {'init': init}
