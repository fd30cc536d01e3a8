# The target NAME is made of NAME.c, with the words of NAME.dict and the
# inputs of cases/NAME/ where these exist. Its keys:
#
#   runs      inputs in the short run, which should take 5 to 20 CPU-seconds
#   main      its file, if that is another
#   max_size  the longest input, in bytes
#   sources, c_args, link_args, link_with, dependencies, include_directories
fuzz_targets = {}

fuzz_targets += {
    'dtu': {
        'runs': 4000,
        'max_size': 2048,
        'sources': ['dtu_kernel.c', 'dtu_oracle.c', '../unit/dtu/fixture.c'],
        'link_with': dtu_rig,
    },
    'syscalls': {
        'runs': 600,
        'max_size': 2048,
        'sources': ['syscalls_calls.c', 'syscalls_pools.c'],
        'link_args': '-Wl,--wrap=pool_take,--wrap=pool_return',
        'link_with': [kernel_under_test, dtu_rig],
    },
    'boot': {
        'runs': 15000,
        'max_size': 2048,
        'link_args': '-Wl,--wrap=panic',
        'link_with': [kernel_under_test, dtu_rig],
    },
    'loader': {
        'runs': 150000,
        'max_size': 4096,
        'sources': [
            '../../userland/lib/load/description.c',
            '../../userland/lib/load/executable.c',
            '../../userland/lib/load/invocation.c',
            '../../userland/lib/load/load.c',
            '../../userland/lib/load/segments.c',
        ],
        'include_directories': native_include,
    },
    'disk': {'runs': 2500, 'max_size': 256, 'link_with': disk_under_test},
    'shell': {
        'runs': 50000,
        'max_size': 512,
        'c_args': ['-D_GNU_SOURCE', '-U_FILE_OFFSET_BITS'],
        'link_with': shell_under_test,
    },
}

subdir('servers')

# Without the option, these only tell clang-tidy how the files are compiled.
fuzz_support = static_library(
    'fuzz-support',
    'fuzz.c',
    dependencies: host,
    build_by_default: false,
)
fuzz_list = configuration_data()
foreach name, target : fuzz_targets
    executable(
        name,
        target.get('main', name + '.c'),
        target.get('sources', []),
        c_args: target.get('c_args', []),
        include_directories: target.get('include_directories', []),
        link_with: target.get('link_with', []),
        link_whole: fuzz_support,
        # Clang 14's ASan fails where the host spreads a PIE's addresses widely.
        link_args: ['-fsanitize=fuzzer', '-no-pie', target.get('link_args', [])],
        dependencies: [sanitized, unit_support, target.get('dependencies', [])],
        build_by_default: false,
    )
    fuzz_list.set(name, '@0@ @1@'.format(target['runs'], target['max_size']))
endforeach
configure_file(output: 'targets.json', output_format: 'json', configuration: fuzz_list)
