util_format = files('format.c')
util_intervals = files('intervals.c')
util_string = files('string.c')

util_freestanding = static_library(
    'util',
    util_format,
    util_intervals,
    util_string,
    # GCC would turn the loop in memset into a call to memset.
    c_args: '-fno-builtin',
    dependencies: freestanding,
    pic: false,
)
