util_format = files('format.c')
util_intervals = files('intervals.c')

util_freestanding = static_library(
    'util',
    util_format,
    util_intervals,
    'string.c',
    # GCC would turn the loop in memset into a call to memset.
    c_args: '-fno-builtin',
    dependencies: freestanding,
    pic: false,
)

# For the SDK. Meson's own archive is a thin one, which only names its objects.
util_archive = custom_target(
    input: util_freestanding.extract_all_objects(recursive: true),
    output: 'libskerry-util.a',
    command: [find_program('ar'), 'rcsD', '@OUTPUT@', '@INPUT@'],
)
