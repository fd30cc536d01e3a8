# Tells tools/skerry/manifest.py where the built-in programs are.
boot_program_paths = {}
foreach name, program : boot_programs
    boot_program_paths += {name: program.full_path()}
endforeach

configure_file(
    output: 'programs.json',
    output_format: 'json',
    configuration: boot_program_paths,
)
