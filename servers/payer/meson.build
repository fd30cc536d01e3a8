payer_sources = files('payer.c')

payer = declare_dependency(
    dependencies: native_shared,
    link_with: static_library(
        'payer',
        payer_sources,
        dependencies: native_headers,
        pic: false,
    ),
)
