subdir('unit')
subdir('guest')
subdir('posix')
subdir('e2e')
