# Meson puts the file's directory in for @DIRNAME@ when it reads a cross file.
cross_values = {'DIRNAME': '@DIRNAME@'}
foreach name, flags : {'c_args': sdk_native_args, 'c_link_args': sdk_native_link_args}
    words = '\'' + '\', \''.join(flags) + '\''
    cross_values += {name: words.replace('${prefix}', '\' + prefix + \'')}
endforeach
configure_file(input: 'skerry.ini.in', output: 'skerry.ini', configuration: cross_values)

# For a project that also says dependency('skerry'): ld takes no script twice.
configure_file(
    input: package_template,
    output: 'skerry.pc',
    configuration: {
        'name': 'skerry',
        'description': 'A native program, whose flags the cross file has',
        'version': meson.project_version(),
        'cflags': '',
        'libs': '',
    },
)
