foreach name : ['lspe', 'ps']
    root_files += {'bin/' + name: executable(name, name + '.c', dependencies: native)}
endforeach

subdir('pgm')

root_files += {
    'bin/offload': executable(
        'offload-command',
        'offload/main.c',
        'offload/output.c',
        dependencies: native,
    ),
}
