foreach name : ['actor', 'giant']
    e2e_programs += executable(name, name + '.c', dependencies: native)
endforeach
