siege = static_library(
    'siege',
    'siege.c',
    'world.c',
    'crossing.S',
    '../file/support.c',
    dependencies: native_headers,
    pic: false,
)

hostile_tests = {
    'escapes': ['escapes.c'],
    'commands': ['commands.c'],
    'code': ['code.c', 'legacy.S'],
}

foreach name, sources : hostile_tests
    executable(
        name,
        sources,
        link_with: [siege, switching_support],
        dependencies: guest_harness,
    )
endforeach

executable(
    'vandal',
    'vandal.c',
    link_with: switching_support,
    dependencies: guest_harness,
)
