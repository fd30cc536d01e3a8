# The SDK: all that a project outside this tree builds with. It is this folder's
# build directory, and names no path outside itself, so it can be moved.

sdk_directory = meson.current_build_dir()

sdk_native_args = guest_compile_args + [
    '-idirafter${prefix}/include/x86_64-linux-musl',
    # GCC's own headers, wherever the user's GCC has them
    '-iwithprefixinclude',
    '-I${prefix}/include',
]
sdk_native_link_args = guest_link_args + [
    native_entry_args,
    '-T${prefix}/lib/native.ld',
    # Meson drops a package's -L. Without -B, -lm would then be the host's.
    '-B${prefix}/lib/',
    '-L${prefix}/lib',
    '-lskerry',
]

sdk_bare_args = guest_compile_args + freestanding_args
sdk_bare_args += ['-iwithprefixinclude', '-I${prefix}/include']
sdk_bare_link_args = guest_link_args + ['-L${prefix}/lib', '-lskerry-util']

# name: [what it is for, the compiler's flags, the linker's]
sdk_packages = {
    'skerry': ['A native program', sdk_native_args, sdk_native_link_args],
    'skerry-logic': [
        'The logic of an accelerator',
        ['-fPIC', '-I${prefix}/include'],
        # Without -Bsymbolic, a function that is not static would give way to one
        # of the same name in QEMU's libraries. The C library has a `step`.
        ['-shared', '-Wl,-Bsymbolic'],
    ],
    'skerry-bare': [
        'A kernel that runs at its physical addresses',
        sdk_bare_args + '-mno-red-zone',
        ['-Wl,--entry=kernel_entry'] + sdk_bare_link_args,
    ],
    'skerry-kernel': [
        'A kernel that is laid out like Skerry\'s',
        sdk_bare_args + kernel_args,
        ['-T${prefix}/lib/kernel.ld', '-Wl,--build-id=none'] + sdk_bare_link_args,
    ],
}

subdir('pkgconfig')
subdir('cross')

# Each file with its place, and each pattern with the directory for its files
sdk_root = meson.project_source_root()
sdk_contents = [
    [sdk_root / 'abi/*.h', 'include/abi'],
    [sdk_root / 'util/*.h', 'include/util'],
    [sdk_root / 'accel/include/**/*.h', 'include'],
    [sdk_root / 'userland/include/**/*.h', 'include'],
    [sdk_root / 'userland/examples/*.h', 'include/userland/examples'],
    [musl_include / '**/*.h', 'include/x86_64-linux-musl'],
    [musl_lib / '*.a', 'lib'],
    [musl_lib / 'crt1.o', 'lib/crt1.o'],
    [native_object, 'lib/skerry-native.o'],
    [files('libskerry.ld'), 'lib/libskerry.a'],
    [files('../userland/lib/native.ld'), 'lib/native.ld'],
    [kernel_util_archive, 'lib/libskerry-util.a'],
    [kernel_script, 'lib/kernel.ld'],
    [meson.current_source_dir() / 'templates/**/*', 'templates'],
    [sdk_root / 'kernel/**/*.[chS]', 'templates/kernel/kernel'],
    [files('../LICENSE'), 'templates/kernel/LICENSE'],
]

sdk = custom_target(
    output: 'contents.txt',
    depfile: 'contents.d',
    command: [skerry, 'internal', 'sdk', '@OUTPUT@', '@DEPFILE@', sdk_contents],
    depend_files: files('../tools/skerry/building/sdk_build.py'),
    build_by_default: true,
)
alias_target('sdk-files', sdk)
