file_server_sources = files(
    'buffer.c',
    'call.c',
    'lock.c',
    'session.c',
    'shared.c',
    'stocks.c',
    'window.c',
)

file_server = declare_dependency(
    dependencies: payer,
    link_with: static_library(
        'file-server',
        file_server_sources,
        dependencies: native_headers,
        pic: false,
    ),
)
