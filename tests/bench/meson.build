# What `musl-gcc -static` makes: a Linux program that knows nothing of Skerry
static_musl = declare_dependency(
    dependencies: host,
    compile_args: native_compile_args,
    link_args: guest_link_args + [
        musl_lib / 'crt1.o',
        musl_lib / 'crti.o',
        '-Wl,--start-group,@0@,-lgcc,--end-group'.format(musl_lib / 'libc.a'),
        musl_lib / 'crtn.o',
    ],
)

bench_programs = []
foreach name, kind : {
    'compute-twice': static_musl,
    'count-calls': native,
    'count-semaphores': native,
    'counter-costs': native,
    'echo-client': native,
    'echo-server': native,
    'fork-exec': static_musl,
    'get-parent': static_musl,
    'host-memcpy': host,
    'large-program': static_musl,
    'linux-init': static_musl,
    'many-descriptors': static_musl,
    'map-sparsely': static_musl,
    'null-call': native,
    'pipe-ping-pong': static_musl,
    'run-workload': static_musl,
    'share-core': native,
    'small-program': static_musl,
    'start-process': native,
    'stat-file': static_musl,
    'switch-costs': native,
    'touch-pages': static_musl,
}
    bench_programs += executable(
        name,
        name.underscorify() + '.c',
        'measure.c',
        dependencies: kind,
    )
endforeach
bench_programs += executable(
    'hot-paths',
    'hot_paths.c',
    'measure.c',
    'region.c',
    dependencies: native,
)
foreach name, kind : {
    'grow-files': static_musl,
    'grow-objects': native,
    'grow-process': static_musl,
}
    bench_programs += executable(
        name,
        name.underscorify() + '.c',
        'growth.c',
        'measure.c',
        dependencies: kind,
    )
endforeach
bench_programs += executable(
    'run-chain',
    'run_chain.c',
    'assist_chain.c',
    'measure.c',
    dependencies: native,
)
bench_programs += executable(
    'transfer',
    'transfer.c',
    'data.c',
    'measure.c',
    dependencies: static_musl,
)
bench_programs += executable(
    'bare-cores',
    'bare_cores.c',
    dependencies: freestanding,
    link_with: util_freestanding,
    link_args: '-Wl,--entry=entry',
)
bench_programs += custom_target(input: 'stack-calls.stk', kwargs: assemble_stack)
subdir('paper')

alias_target('bench-programs', bench_programs)
