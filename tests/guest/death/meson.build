steps = static_library(
    'steps',
    'steps.c',
    dependencies: freestanding,
    include_directories: native_include,
    pic: false,
)

# The native library once more, with steps.c between it and the DTU
counting_whole = custom_target(
    input: native_parts + steps,
    output: 'whole.o',
    command: native_join + '-Wl,--wrap=reply_call,--wrap=dtu_send',
)
counting_object = custom_target(
    input: counting_whole,
    # native.ld finds the library by a name that ends in skerry-native.o.
    output: 'counting-skerry-native.o',
    command: native_localize,
)

executable(
    'victim',
    'chain.c',
    'victim.c',
    offload_output,
    counting_object,
    dependencies: native_without_library,
)

executable(
    'death',
    '../file/support.c',
    'chain.c',
    'clients.c',
    'servers.c',
    'support.c',
    dependencies: guest_harness,
)
