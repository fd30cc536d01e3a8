pipe_ring = files('ring.c')
pipe_sources = files('main.c', 'spare.c') + pipe_ring

boot_programs += {
    'pipe': executable('pipe', pipe_sources, dependencies: file_server),
}
