file_server = declare_dependency(
    dependencies: native,
    link_with: static_library(
        'file-server',
        'call.c',
        'session.c',
        'window.c',
        dependencies: native.partial_dependency(
            compile_args: true,
            includes: true,
        ),
        pic: false,
    ),
)
