# Read by QEMU's build, and by ours for the unit tests.
dtu_sources = files(
    'buffer.c',
    'command.c',
    'doorbell.c',
    'external.c',
    'memory.c',
    'message.c',
    'receive.c',
    'signal.c',
    'translate.c',
)
