# Each NAME is a file NAME.c, and a logic that boards can name.
logic_directory = meson.current_build_dir()
logics = []

kissfft = dependency('kissfft-float')

stream_logics = {
    'fft': [kissfft],
    'ifft': [kissfft],
    'mul': [kissfft],
    'rot13': [],
    'sha256': [dependency('nettle')],
}

mathematics = cc.find_library('m')
request_logics = {
    'fft1d': [mathematics],
    'md-knn': [],
    'spmv': [],
    'stencil': [],
}

foreach name, dependencies : stream_logics + request_logics
    logics += shared_module(
        name,
        name + '.c',
        name_prefix: '',
        dependencies: [logic_interface, dependencies],
    )
endforeach

foreach name : stream_logics.keys()
    root_files += {'accel' / name: files('../../images/root/accel' / name)}
endforeach
