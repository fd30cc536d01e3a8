# The programs of `skerry bench --paper`, all native
paper_support = static_library(
    'paper',
    '../data.c',
    '../measure.c',
    '../region.c',
    'child.c',
    dependencies: native.partial_dependency(
        compile_args: true,
        includes: true,
        sources: true,
    ),
)

foreach name : [
    'call-partners',
    'calls',
    'move-data',
    'page-costs',
    'pipe-pairs',
    'together',
]
    bench_programs += executable(
        name,
        name.underscorify() + '.c',
        link_with: paper_support,
        dependencies: native,
    )
endforeach

foreach mebibytes : ['0', '2', '4', '8']
    bench_programs += executable(
        'start-child-' + mebibytes,
        'start_child.c',
        c_args: '-DDATA_MIB=' + mebibytes,
        link_with: paper_support,
        dependencies: native,
    )
endforeach
