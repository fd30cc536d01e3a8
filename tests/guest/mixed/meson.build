executable(
    'mixed',
    'journal.c',
    'main.c',
    'memory.c',
    'streams.c',
    'support.c',
    'vpes.c',
    '../offload/support.c',
    c_args: '-D_GNU_SOURCE',
    dependencies: guest_harness,
)
executable('census', 'census.c', dependencies: native)
