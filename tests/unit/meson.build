cmocka = dependency('cmocka')
subdir('disk')
subdir('shell')
