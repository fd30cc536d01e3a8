foreach name : ['actor', 'giant']
    executable(name, name + '.c', dependencies: native)
endforeach
