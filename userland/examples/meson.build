examples = [
    'counter-client',
    'counter-server',
    'pipe-to-child',
    'producer-consumer',
]

foreach name : examples
    example = executable(name, name + '.c', dependencies: native)
    root_files += {'examples/' + name: example}
    boot_programs += {name: example}
endforeach
