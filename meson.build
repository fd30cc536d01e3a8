project(
    'skerry',
    version: files('VERSION'),
    license: 'GPL-2.0-or-later',
    meson_version: '>=1.5',
    default_options: [
        'c_std=gnu11',
        'buildtype=debugoptimized',
        'warning_level=2',
        'werror=true',
    ],
)

is_for_installing = get_option('destination') != 'checkout' and not get_option('fuzz')

# `./skerry` installs the packages that are missing. Any other build names them.
if is_for_installing
    python = import('python').find_installation(pure: false)
    check = run_command(
        [python, '-IB', files('tools/skerry/__main__.py'), 'internal', 'check-packages'],
        get_option('qemu') == '' ? ['qemu'] : [],
        get_option('tests') ? ['tests'] : [],
        check: false,
    )
    if check.returncode() != 0
        error(check.stderr().strip())
    endif
endif

# One compiler builds both host and guest code. A target says which it is by
# depending on `host`, `sanitized`, `freestanding` or the native library.
add_languages('c', native: false)
cc = meson.get_compiler('c')
add_project_arguments(
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wmissing-prototypes',
    '-Wno-unused-parameter',
    language: 'c',
)

# An installation outlives the checkout. Its debug information puts the sources in
# /usr/src/skerry, for which `skerry debug` substitutes the installed ones.
if is_for_installing
    up = import('fs').relative_to(meson.project_source_root(), meson.project_build_root())
    foreach mapping : [
        meson.project_source_root() + '=/usr/src/skerry',
        meson.project_build_root() + '=/usr/src/skerry',
        up + '=.',
        up + '/=',
    ]
        add_project_arguments(
            '-fdebug-prefix-map=' + mapping,
            '-fmacro-prefix-map=' + mapping,
            language: 'c',
        )
    endforeach
endif

host = declare_dependency(include_directories: include_directories('.'))

sanitizers = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all']

# For what a fuzzer has to run, but is not to explore
sanitized_unguided = declare_dependency(
    dependencies: host,
    compile_args: sanitizers,
)
if get_option('fuzz')
    sanitizers += [
        '-fsanitize=fuzzer-no-link',
        '-fno-sanitize-coverage=stack-depth',
        '-fsanitize-coverage-ignorelist=' + meson.project_source_root() / 'tests/fuzz/uninstrumented.txt',
        '-fprofile-instr-generate',
        '-fcoverage-mapping',
    ]
    add_project_arguments('-Wno-missing-field-initializers', language: 'c')
endif
sanitized = declare_dependency(
    dependencies: host,
    compile_args: sanitizers,
    link_args: sanitizers,
)

gcc_include = run_command(
    cc.cmd_array(),
    '-print-file-name=include',
    check: true,
).stdout().strip()

guest_compile_args = [
    '-nostdinc',
    '-fno-pie',
    '-fno-stack-protector',
    '-fcf-protection=none',
]
guest_link_args = ['-static', '-no-pie', '-nostdlib', '-Wl,-z,noexecstack']

# Code without a C library. It leaves the SSE registers to the program.
freestanding_args = ['-ffreestanding', '-fbuiltin', '-mgeneral-regs-only']
freestanding = declare_dependency(
    dependencies: host,
    compile_args: guest_compile_args + ['-idirafter' + gcc_include] + freestanding_args,
    link_args: guest_link_args,
)

# Lets a linker script use the constants of abi/layout.h
preprocess_linker_script = cc.cmd_array() + [
    ['-E', '-P', '-x', 'assembler-with-cpp', '-I' + meson.project_source_root()],
    ['-MD', '-MF', '@DEPFILE@', '-MT', '@OUTPUT@', '-o', '@OUTPUT@', '@INPUT@'],
]

skerry = find_program('skerry', dirs: meson.project_source_root())

subdir('util')
subdir('qemu-hw/dtu')
subdir('kernel')
subdir('userland')
subdir('accel')
subdir('servers')
subdir('images')
subdir('sdk')
subdir('tools')
if is_for_installing
    subdir('tools/package')
else
    meson.add_install_script(
        find_program('sh'),
        '-c',
        'echo "This build is tied to its checkout; docs/install.md has one to install." >&2; exit 1',
    )
endif
if get_option('tests')
    subdir('docs/examples')
    subdir('tests')
endif
