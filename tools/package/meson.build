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

    # By this pytest finds the fixtures. It has no RECORD, since pytest would rewrite
    # the modules listed there, and cache them in the installation.
    dist_info = python.get_install_dir() / 'skerry-@0@.dist-info'.format(meson.project_version())
    configure_file(
        input: 'METADATA.in',
        output: 'METADATA',
        configuration: {'VERSION': meson.project_version()},
        install_dir: dist_info,
    )
    install_data('entry_points.txt', install_dir: dist_info)
elif get_option('destination') == 'wheel'
    install_data('pytest_entry.py', install_dir: python.get_install_dir() / 'skerry_plugin')
endif
