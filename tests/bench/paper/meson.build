# The programs of `skerry bench --paper`, all native
paper_support = static_library(
    'paper',
    '../data.c',
    '../measure.c',
    '../region.c',
    dependencies: native.partial_dependency(
        compile_args: true,
        includes: true,
        sources: true,
    ),
)

foreach name : [
    'calls',
    'together',
]
    bench_programs += executable(
        name,
        name.underscorify() + '.c',
        link_with: paper_support,
        dependencies: native,
    )
endforeach
