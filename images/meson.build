subdir('tool')
