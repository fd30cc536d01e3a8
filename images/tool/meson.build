# The nanoseconds of every link that the tool extracts. By them the launcher tells it
# from the user's own, should a later copy be aimed through it.
guest_link_mark = '534537791'

image_tool = executable(
    'skerry-image',
    'add.c',
    'build.c',
    'extract.c',
    'image.c',
    'list.c',
    'main.c',
    'text.c',
    'walk.c',
    disk_sources,
    disk_check_sources,
    c_args: ['-D_GNU_SOURCE', f'-DGUEST_LINK_MARK=@guest_link_mark@'],
    dependencies: host,
)
