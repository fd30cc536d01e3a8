# All that a run needs is the target `system`.
system = [image_tool, root_image, home_image]
system += [kernel_elf, helper_elf, logics, boot_modules]

# What the debugger knows of the system's types and symbols
layout_types = executable(
    'layout-types',
    'layout_types.c',
    c_args: ['-g', '-fno-eliminate-unused-debug-types'],
    dependencies: freestanding,
    link_args: '-Wl,--entry=0',
)
linux_numbers = custom_target(
    output: 'linux-numbers.h',
    command: [cc.cmd_array(), '-E', '-dM', '-include', 'asm/unistd.h', '-xc', '/dev/null'],
    capture: true,
)
layouts = custom_target(
    output: 'layouts.json',
    command: [
        [skerry, 'internal', 'layouts', '@OUTPUT@', layout_types, linux_numbers],
        [kernel_elf, helper_elf, root_files['lib/posix']],
        [boot_programs['fs'], boot_programs['pager']],
        [boot_programs['pipe'], boot_programs['process'], boot_programs['terminal']],
    ],
    depend_files: files('skerry/debugger/layouts_build.py'),
    build_by_default: true,
)
system += layouts

root_programs = []
foreach path, file : root_files
    if path.startswith('bin/') or path.startswith('examples/')
        root_programs += [path, file.full_path()]
    endif
endforeach

qemu_path = get_option('qemu')
if qemu_path == ''
    qemu = custom_target(
        output: 'qemu-system-x86_64',
        depfile: 'qemu.d',
        command: [
            skerry,
            'internal',
            'qemu',
            '@OUTPUT@',
            '@DEPFILE@',
            get_option('qemu_source'),
        ],
        console: true,
        build_by_default: true,
    )
    qemu_path = qemu.full_path()
    system += qemu
endif

alias_target('system', system)

# What the launcher knows of the build. A list has one item to a line.
configure_file(
    output: 'products.json',
    output_format: 'json',
    configuration: {
        'qemu': qemu_path,
        'kernel': kernel_elf.full_path(),
        'helper': helper_elf.full_path(),
        'logics': logic_directory,
        'layouts': layouts.full_path(),
        'posix_layer': root_files['lib/posix'].full_path(),
        'root_programs': '\n'.join(root_programs + ['bin/busybox', busybox[0].full_path()]),
        'stack_definitions': stack_definitions.full_path(),
        'image_tool': image_tool.full_path(),
        'guest_link_mark': guest_link_mark,
        'root_image': root_image.full_path(),
        'home_image': home_image.full_path(),
        'sdk': sdk_directory,
    },
)
