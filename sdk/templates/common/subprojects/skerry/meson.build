# Asks the `skerry` command for its SDK, so that no path has to be written down.
# Meson comes here only if neither pkg-config nor a cross file has the package.
project('skerry')

skerry = find_program('skerry')

foreach package : ['skerry', 'skerry-logic', 'skerry-bare', 'skerry-kernel']
    cflags = run_command(skerry, 'sdk', '--cflags', package, check: true)
    libs = run_command(skerry, 'sdk', '--libs', package, check: true)
    flags = declare_dependency(
        compile_args: cflags.stdout().strip().split('\n'),
        link_args: libs.stdout().strip().split('\n'),
    )
    meson.override_dependency(package, flags, native: true)
endforeach
