project('@MESON_NAME@', 'c', default_options: ['c_std=gnu11', 'buildtype=debugoptimized'])

skerry = find_program('skerry')
flags = dependency('skerry-kernel', fallback: 'skerry', native: true)

# After you add a file, run `meson setup --reconfigure build`.
sources = run_command('sh', '-c', 'find kernel -name "*.[cS]" | sort', check: true)

kernel = executable(
    'kernel.elf',
    sources.stdout().strip().split('\n'),
    dependencies: flags,
    native: true,
)

# `check` has the kernel check its invariants as it goes.
test(
    'boot',
    skerry,
    args: [
        ['run', '--kernel', kernel, '--set', 'kernel.check=100'],
        ['-c', 'echo Uryyb | rot13 | grep Hello'],
    ],
    timeout: 600,
)
