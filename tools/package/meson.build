# All that is installed is one Python package, which tools/skerry/distribution/ puts
# together. A wheel gets its command and its Python libraries from pip.

fs = import('fs')
foreach option : ['qemu', 'qemu_source']
    path = get_option(option)
    if path != '' and not (fs.is_absolute(path) and fs.exists(path))
        error(f'-D@option@=@path@: this has to be the absolute path of a file that exists')
    endif
endforeach

qemu_notices = custom_target(
    output: 'qemu-notices',
    command: [skerry, 'internal', 'qemu-notices', '@OUTPUT@', get_option('qemu_source')],
    depend_files: files('../skerry/distribution/notices.py'),
    depends: get_option('qemu') == '' ? [qemu] : [],
)

package = custom_target(
    output: 'skerry',
    command: [skerry, 'internal', 'package', '@OUTPUT@', get_option('destination'), qemu_notices],
    depends: [system, sdk, stack_definitions],
    build_always_stale: true,
    install: true,
    install_dir: python.get_install_dir(),
)

if get_option('destination') == 'prefix'
    configure_file(
        input: 'skerry.in',
        output: 'skerry.sh',
        configuration: {
            'PACKAGE': fs.relative_to(
                get_option('prefix') / python.get_install_dir() / 'skerry',
                get_option('prefix') / get_option('bindir'),
            ),
        },
    )
    install_data(
        meson.current_build_dir() / 'skerry.sh',
        rename: 'skerry',
        install_dir: get_option('bindir'),
        install_mode: 'rwxr-xr-x',
    )
endif
