# The guide has its reader compile these. Here they meet the warnings and the linter.
foreach name : ['allocate', 'fruit', 'standoff']
    executable(name, name + '.c', dependencies: native, build_by_default: false)
endforeach
