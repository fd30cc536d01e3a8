# Programs by their path in the root image, and by their name in a manifest
root_files = {}
boot_programs = {}

native_include = include_directories('include')

subdir('helper')
subdir('posix')
subdir('lib')

# Debian's musl. These are explicit flags, and no specs file, so that clang-tidy
# sees the same headers. Meson would drop an -isystem for GCC's own directory.
musl_include = '/usr/include/x86_64-linux-musl'
musl_lib = '/usr/lib/x86_64-linux-musl'
native_compile_args = guest_compile_args + [
    '-idirafter' + musl_include,
    '-idirafter' + gcc_include,
]

native_entry_args = '-Wl,--entry=skerry_start,--gc-sections'
musl_link_args = guest_link_args + [
    native_entry_args,
    '-L' + musl_lib,
    musl_lib / 'crt1.o',
    '-Wl,--start-group,@0@,-lgcc,-lgcc_eh,--end-group'.format(musl_lib / 'libc.a'),
]
native_link_args = ['-T' + meson.current_source_dir() / 'lib/native.ld']
native_link_args += musl_link_args

# To compile against musl and the native library, and link neither
native_headers = declare_dependency(
    dependencies: host,
    include_directories: native_include,
    compile_args: native_compile_args,
)

# A program that brings its own copy of the library
native_without_library = declare_dependency(
    dependencies: native_headers,
    # Whole files go into the DRAM, of which a small board has little.
    link_args: native_link_args + '-Wl,--compress-debug-sections=zlib',
)

# A program with musl, the native library and the POSIX layer
native = declare_dependency(dependencies: native_without_library, sources: native_object)

# What several of the system's programs call in musl. The last four override
# weak symbols, which would else lead to different places in each of them.
common_roots = []
foreach name : [
    '__libc_start_main',
    'calloc',
    'free',
    'malloc',
    'realloc',
    '__stdio_exit_needed',
    'stderr',
    'stdin',
    'stdout',
]
    common_roots += '-Wl,--undefined=' + name
endforeach
common_libc = custom_target(
    # These string functions go by words, where those of musl go by bytes.
    input: [util_freestanding.extract_objects('string.c'), musl_lib / 'libc.a'],
    output: 'common-libc.o',
    command: [cc.cmd_array(), '-r', '-nostdlib', common_roots, '-o', '@OUTPUT@', '@INPUT@'],
)

# The same as `native`, but linked so that programs can share the library's code
native_shared = declare_dependency(
    dependencies: native_headers,
    sources: [native_object, common_libc],
    link_args: [
        '-T' + meson.current_source_dir() / 'lib/shared.ld',
        musl_link_args,
    ],
)

# The library and the POSIX layer without a C library, for foreign programs
layout_posix = cc.get_define(
    'LAYOUT_POSIX',
    prefix: '#include "abi/layout.h"',
    dependencies: host,
)
root_files += {
    'lib/posix': executable(
        'posix-layer',
        'lib/start_foreign.c',
        dependencies: freestanding,
        include_directories: native_include,
        link_with: [native_library, posix_layer, util_freestanding],
        link_args: [
            '-Wl,--entry=skerry_start,--gc-sections',
            # All that is read-only is then mapped by one fault.
            '-Wl,-z,noseparate-code',
            '-Wl,-Ttext-segment=' + layout_posix,
        ],
    ),
}

subdir('shell')
subdir('programs')
subdir('examples')
subdir('stack')
