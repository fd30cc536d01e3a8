pipe_ring = files('ring.c')

boot_programs += {
    'pipe': executable('pipe', 'main.c', pipe_ring, dependencies: file_server),
}
