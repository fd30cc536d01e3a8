logic_interface = declare_dependency(include_directories: include_directories('include'))

subdir('support')
subdir('logic')
