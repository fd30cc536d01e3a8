image_tool = executable(
    'skerry-image',
    'add.c',
    'extract.c',
    'image.c',
    'list.c',
    'main.c',
    'text.c',
    'walk.c',
    disk_sources,
    disk_check_sources,
    c_args: '-D_GNU_SOURCE',
    dependencies: host,
)
