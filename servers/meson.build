subdir('fs/disk')
