# Read by QEMU's build, and by ours for the unit tests.
support_sources = files(
    'module.c',
    'rasm-memory.c',
    'rasm.c',
    'sasm-port.c',
    'sasm.c',
    'stack/core.c',
)
