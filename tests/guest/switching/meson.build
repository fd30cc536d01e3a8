# tests/e2e/test_switching.py says which machines each of these is for.
switching_tests = {
    'contexts': ['state.c', 'privacy.c', 'memory.c'],
    'sharing': ['stuck.c', 'messages.c', 'events.c', 'windows.c', 'priorities.c'],
    'placement': ['placement.c'],
    'gangs': ['gangs.c', 'turmoil.c'],
    'banks': ['banks.c'],
    'shares': ['shares.c'],
    'latency': ['latency.c'],
}

switching_support = static_library(
    'scene',
    '../ring0.c',
    'core.c',
    'scene.c',
    'traffic.c',
    dependencies: native_headers,
    pic: false,
)

foreach name, sources : switching_tests
    executable(
        name,
        sources,
        link_with: switching_support,
        dependencies: guest_harness,
    )
endforeach
