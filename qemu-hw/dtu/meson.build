# Read by QEMU's build, and by ours for the unit tests.
dtu_sources = files(
    'attention.c',
    'buffer.c',
    'command.c',
    'doorbell.c',
    'external.c',
    'local.c',
    'memory.c',
    'message.c',
    'mmu.c',
    'park.c',
    'receive.c',
    'signal.c',
    'supervise.c',
    'switch.c',
    'translate.c',
)
