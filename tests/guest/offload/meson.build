executable(
    'offloading',
    'jobs.c',
    'pagers.c',
    'sharing.c',
    'support.c',
    dependencies: guest_harness,
)
