guest_harness = declare_dependency(
    dependencies: native,
    link_whole: static_library(
        'harness',
        'harness.c',
        dependencies: native_headers,
        pic: false,
    ),
)

# Each NAME is a program made from NAME.c, which tests/e2e/support/guest.py runs.
guest_tests = [
    'await',
    'capabilities',
    'counters',
    'crowd',
    'handlers',
    'isolation',
    'loader',
    'mappings',
    'paged_vpes',
    'processes',
    'schedule',
]

foreach name : guest_tests
    executable(name, name + '.c', dependencies: guest_harness)
endforeach

executable('protection', 'protection.c', 'ring0.c', dependencies: guest_harness)

executable(
    'services',
    'service/cases.c',
    'service/server.c',
    dependencies: guest_harness,
)

executable(
    'gates',
    'gate/channel.c',
    'gate/messages.c',
    'gate/endpoints.c',
    'gate/interrupts.c',
    dependencies: guest_harness,
)

executable(
    'vpes',
    'vpe/starts.c',
    'vpe/ends.c',
    dependencies: guest_harness,
)

executable(
    'files',
    '../unit/random.c',
    'file/children.c',
    'file/data.c',
    'file/locks.c',
    'file/paths.c',
    'file/pipes.c',
    'file/protocol.c',
    'file/raw.c',
    'file/sharing.c',
    'file/support.c',
    dependencies: guest_harness,
)

executable(
    'inversion',
    'file/inversion.c',
    'file/support.c',
    dependencies: guest_harness,
)

executable(
    'escape',
    'escape/files.c',
    'escape/holdings.c',
    'escape/others.c',
    'escape/quota.c',
    'file/raw.c',
    dependencies: guest_harness,
)

pager_support = files(
    'file/raw.c',
    'file/support.c',
    'pager/raw.c',
    'pager/support.c',
)
executable(
    'paging',
    'pager/anonymous.c',
    'pager/clones.c',
    'pager/files.c',
    'pager/protocol.c',
    pager_support,
    dependencies: guest_harness,
)
executable(
    'paging-limits',
    'pager/lending.c',
    'pager/limits.c',
    pager_support,
    dependencies: guest_harness,
)
executable('saver', 'pager/saver.c', dependencies: native)
executable('counted-regions', 'counted_regions.c', dependencies: native)

subdir('death')
subdir('exhaustion')
subdir('offload')
subdir('switching')
subdir('semaphores')
subdir('mixed')
subdir('hostile')
