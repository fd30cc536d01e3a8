# tests/e2e/test_semaphores.py runs both with the unit and without it.
executable(
    'semaphores',
    'cases.c',
    link_with: switching_support,
    dependencies: guest_harness,
)
executable('embrace', 'embrace.c', dependencies: native)
