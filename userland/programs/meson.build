foreach name : ['lspe', 'ps']
    root_files += {'bin/' + name: executable(name, name + '.c', dependencies: native)}
endforeach

subdir('pgm')

offload_output = files('offload/output.c')
root_files += {
    'bin/offload': executable(
        'offload-command',
        'offload/main.c',
        offload_output,
        dependencies: native,
    ),
}
