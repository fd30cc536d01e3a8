foreach name : ['lspe', 'ps']
    root_files += {'bin/' + name: executable(name, name + '.c', dependencies: native)}
endforeach

subdir('pgm')
