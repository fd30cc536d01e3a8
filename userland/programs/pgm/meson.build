foreach name : ['split', 'join']
    root_files += {
        'bin/pgm-' + name: executable(
            'pgm-' + name,
            [name + '.c', 'command.c', 'input.c', 'pgm.c'],
            dependencies: native,
        ),
    }
endforeach
