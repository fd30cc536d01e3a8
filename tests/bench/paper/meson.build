# The programs of `skerry bench --paper`, all native
paper_support = static_library(
    'paper',
    '../data.c',
    '../expect.c',
    '../region.c',
    'child.c',
    dependencies: native_headers,
)

# Each program's source, and any flag for it
foreach name, program : {
    'call-partners': ['call_partners.c'],
    'calls': ['calls.c'],
    'move-data': ['move_data.c'],
    'page-costs': ['page_costs.c'],
    'pipe-pairs': ['pipe_pairs.c'],
    'start-child-0': ['start_child.c', '-DDATA_MIB=0'],
    'start-child-2': ['start_child.c', '-DDATA_MIB=2'],
    'start-child-4': ['start_child.c', '-DDATA_MIB=4'],
    'start-child-8': ['start_child.c', '-DDATA_MIB=8'],
    'together': ['together.c'],
}
    bench_programs += executable(
        name,
        program[0],
        c_args: program.get(1, []),
        link_with: paper_support,
        dependencies: native,
    )
endforeach
