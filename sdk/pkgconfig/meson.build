package_template = files('package.pc.in')

foreach name, package : sdk_packages
    configure_file(
        input: package_template,
        output: name + '.pc',
        configuration: {
            'name': name,
            'description': package[0],
            'version': meson.project_version(),
            'cflags': ' '.join(package[1]),
            'libs': ' '.join(package[2]),
        },
    )
endforeach
