subdir('inspect')

subdir('debug')

# Each NAME is a file test_NAME.py, and one test to Meson.
e2e_tests = [
    'image_pipeline',
    'image_tool',
    'accelerators',
    'accelerator_debugging',
    'attendant',
    'banks',
    'bench',
    'bench_accelerators',
    'bench_paper',
    'board',
    'boot',
    'busybox_suite',
    'confine',
    'costs',
    'counters',
    'crash',
    'crowd',
    'death',
    'disk_failures',
    'disk_file',
    'exhaustion',
    'extending',
    'file_servers',
    'files',
    'fork_exec',
    'gdb',
    'gdb_commands',
    'gdb_conditions',
    'gdb_hits',
    'gdb_posix',
    'gdb_sessions',
    'docs',
    'guest_errors',
    'hang',
    'host',
    'host_debug',
    'host_safety',
    'host_setup',
    'hostile',
    'inspect',
    'install',
    'host_qemu_debug',
    'jobs',
    'leaks',
    'library',
    'machine',
    'manifest',
    'memory',
    'mixed',
    'monitor',
    'offload',
    'own_accelerator',
    'own_kernel',
    'pager',
    'paper_checks',
    'parallel',
    'sdk',
    'seeds',
    'scale',
    'semaphores',
    'shell',
    'snapshot_state',
    'snapshots',
    'posix',
    'posix_files',
    'posix_reports',
    'python',
    'python_manual',
    'spare_scratchpad',
    'stack_assembler',
    'stack_core',
    'stream_logics',
    'switching',
    'tracing',
    'tutorials',
    'workloads',
]

# These have no quick case, so the quick suite need not start pytest for them.
# conftest.py sees to it that this stays true.
slow_tests = [
    'busybox_suite',
    'disk_failures',
    'extending',
    'file_servers',
    'gdb_conditions',
    'gdb_hits',
    'gdb_posix',
    'gdb_sessions',
    'guest_errors',
    'host_safety',
    'hostile',
    'leaks',
    'mixed',
    'monitor',
    'own_kernel',
    'python_manual',
    'scale',
    'seeds',
    'semaphores',
    'spare_scratchpad',
    'snapshot_state',
    'snapshots',
]

e2e_programs = [inspect_scene, inspect_accelerated] + debug_programs
foreach name : ['gangs', 'misuse', 'traced', 'unruly']
    e2e_programs += executable(name, name + '.c', dependencies: native)
endforeach

subdir('shell')

e2e_programs += shared_module(
    'deal',
    'deal.c',
    name_prefix: '',
    dependencies: logic_interface,
)

foreach name : e2e_tests
    test(
        name,
        skerry,
        args: ['internal', 'pytest', files(f'test_@name@.py')],
        # The guest's memory must stay untouched until it is used.
        env: {
            'MALLOC_PERTURB_': '0',
            'SKERRY_BUILD': meson.project_build_root(),
            'SKERRY_SLOW_FILE': (name in slow_tests).to_string(),
        },
        depends: system + [sdk] + bench_programs + e2e_programs,
        suite: name in slow_tests ? ['e2e', 'slow'] : 'e2e',
        timeout: 600,
    )
endforeach
