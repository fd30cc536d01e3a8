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

# `skerry cc` uses these three as well.
native_cc_args = native_compile_args + [
    '-I' + meson.project_source_root(),
    '-I' + meson.current_source_dir() / 'include',
]
native_libraries = [native_object]
native_link_args = guest_link_args + [
    '-Wl,--entry=skerry_start,--gc-sections',
    '-T' + meson.current_source_dir() / 'lib/native.ld',
    '-L' + musl_lib,
    musl_lib / 'crt1.o',
    '-Wl,--start-group,@0@,-lgcc,-lgcc_eh,--end-group'.format(musl_lib / 'libc.a'),
]

# A program with musl, the native library and the POSIX layer
native = declare_dependency(
    dependencies: host,
    include_directories: native_include,
    compile_args: native_compile_args,
    sources: native_libraries,
    # Whole files go into the DRAM, of which a small board has little.
    link_args: native_link_args + '-Wl,--compress-debug-sections=zlib',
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
