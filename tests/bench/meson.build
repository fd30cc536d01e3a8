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

bench_support = declare_dependency(sources: ['expect.c', 'measure.c'])
bench_host = [host, bench_support]
bench_musl = [static_musl, bench_support]
bench_native = [native, bench_support]
bench_bare = declare_dependency(
    dependencies: freestanding,
    link_with: util_freestanding,
    link_args: '-Wl,--entry=entry',
)

# Each program's kind, and any sources beside the one of its name
bench_programs = []
foreach name, program : {
    'bare-cores': [bench_bare],
    'compute-twice': [bench_musl],
    'count-calls': [bench_native],
    'count-semaphores': [bench_native],
    'counter-costs': [bench_native],
    'echo-client': [bench_native],
    'echo-server': [bench_native],
    'fork-exec': [bench_musl],
    'get-parent': [bench_musl],
    'grow-descriptors': [bench_musl, 'growth.c'],
    'grow-files': [bench_musl, 'growth.c'],
    'grow-objects': [bench_native, 'growth.c'],
    'grow-process': [bench_musl, 'growth.c'],
    'host-memcpy': [bench_host],
    'hot-paths': [bench_native, 'region.c'],
    'large-program': [bench_musl],
    'linux-init': [bench_musl],
    'map-sparsely': [bench_musl],
    'null-call': [bench_native],
    'pipe-ping-pong': [bench_musl],
    'run-chain': [bench_native, 'assist_chain.c'],
    'run-workload': [bench_musl],
    'share-core': [bench_native],
    'small-program': [bench_musl],
    'start-process': [bench_native],
    'stat-file': [bench_musl],
    'switch-costs': [bench_native],
    'touch-pages': [bench_musl],
    'transfer': [bench_musl, 'data.c'],
}
    bench_programs += executable(
        name,
        name.underscorify() + '.c',
        program.get(1, []),
        dependencies: program[0],
    )
endforeach
bench_programs += custom_target(input: 'stack-calls.stk', kwargs: assemble_stack)
subdir('paper')

alias_target('bench-programs', bench_programs)
