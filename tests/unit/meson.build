cmocka = dependency('cmocka')
subdir('disk')
