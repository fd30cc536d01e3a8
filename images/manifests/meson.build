# What goes into the machine is a copy of each built-in program, in this
# directory and without debug information.
boot_program_paths = {}
boot_modules = []
foreach name, program : boot_programs
    boot_program_paths += {name: program.full_path()}
    boot_modules += custom_target(
        input: program,
        output: program.name() + '.stripped',
        command: [find_program('strip'), '-S', '-o', '@OUTPUT@', '@INPUT@'],
        build_by_default: true,
    )
endforeach

# Tells tools/skerry/description/manifest.py where the originals are
configure_file(
    output: 'programs.json',
    output_format: 'json',
    configuration: boot_program_paths,
)
