init = executable(
    'init',
    'boot.c',
    'main.c',
    'port.c',
    'program.c',
    'restart.c',
    'service.c',
    'share.c',
    dependencies: native_shared,
)
boot_programs += {'init': init}
