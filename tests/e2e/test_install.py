# SPDX-License-Identifier: GPL-2.0-or-later
"""Installations: from a wheel, from a git URL and by Meson, each with a ready QEMU."""

import contextlib
import json
import os
import re
import shutil
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from skerry import paths
from skerry.building import packages, requirements
from skerry.cli import CHECKOUT_ONLY, COMMANDS
from skerry.distribution import stage
from skerry.errors import SkerryError
from support.commands import ROOT, SKERRY, execute
from support.terminal import Terminal
from support.tutorial import follow

BUILD_TIME_LIMIT = 1800
TOOLS = Path(sys.executable).parent
HELLO = '#include <stdio.h>\nint main(void)\n{\n    puts("hello");\n}\n'
USERS_TEST = """
import skerry

def test_it(skerry_machine):
    assert "my prefix" in skerry.__file__
    assert skerry_machine.run("echo hello").stdout == b"hello\\n"
"""

# Its start-up file, in which Ctrl-T shows and clears the line, and our script's place
SHELLS = {
    "bash": (
        ".bashrc",
        r"""
        source ~/script
        bind -x '"\C-t": echo "<<$READLINE_LINE>>"; READLINE_LINE='
        PS1='ready> '
        """,
        "script",
    ),
    "zsh": (
        ".zshrc",
        """
        fpath=(~/functions $fpath); autoload -U compinit; compinit -u
        show() { print -r -- "<<$BUFFER>>"; BUFFER= }; zle -N show; bindkey ^T show
        PS1='ready> '
        """,
        "functions/_skerry",
    ),
    "fish": (
        ".config/fish/config.fish",
        r"""
        bind \ct 'echo "<<"(commandline)">>"; commandline ""'
        function fish_prompt; echo -n 'ready> '; end
        """,
        ".config/fish/completions/skerry.fish",
    ),
}
COMPLETIONS = {
    "deb": "debug",
    "run -c true --pa": "run -c true --parallel",
    "run --add hel": "run --add hello.c",
    "run --get ~/hel": "run --get ~/hello.c",
    r"run --disk my\ ó": r"run --disk my\ ówn.disk",
    "fs ex": "fs extract",
    "fs ls hello.c --he": "fs ls hello.c --help",
    "cc -O2 other.c hel": "cc -O2 other.c hello.c",
    "new --kind ser": "new --kind server",
}


@dataclass
class Installation:
    prefix: Path
    checkout: Path

    @property
    def package(self):
        (products,) = self.prefix.glob("**/skerry/system")
        return products.parent

    def state(self):
        return {path: path.lstat().st_mtime_ns for path in self.prefix.rglob("*")}


def succeed(command, directory):
    result = execute(command, directory, time_limit=BUILD_TIME_LIMIT)
    assert result.status == 0, result.out + result.err


def pip_install(top, *arguments):
    succeed([sys.executable, "-m", "venv", "--without-pip", "my prefix"], top)
    python = top / "my prefix/bin/python"
    succeed([TOOLS / "pip", "--python", python, "install", *arguments], top)


def from_wheel(top, qemu):
    """It saves what the long tests spend: on optimising, isolation and unpacking."""
    pip = [TOOLS / "pip", "install", "--no-deps", "--no-compile", "--target=backend"]
    succeed([*pip, *requirements.PYTHON_WHEEL], top)
    options = [f"-Dqemu={qemu}", "-Doptimization=0"]
    source = Path(os.environ.get("SKERRY_QEMU_SOURCE") or paths.qemu_dir() / "src")
    if source.exists():
        options.append(f"-Dqemu_source={source.absolute()}")
    settings = {"setup-args": options, "build-dir": str(top / "my build")}
    script = f"import mesonpy; mesonpy.build_wheel({str(top)!r}, {settings!r})"
    environment = ["env", f"PYTHONPATH={top}/backend", f"MESON={TOOLS}/meson"]
    succeed([*environment, sys.executable, "-c", script], ROOT)
    assert not (top / "my build/tests").exists()
    (wheel,) = top.glob("*.whl")
    assert wheel.name.endswith("-abi3-linux_x86_64.whl")
    pip_install(top, wheel)
    return ROOT


def from_git(top, qemu):
    """Of what is committed"""
    checkout = top / "my checkout"
    succeed(["git", "clone", ROOT, checkout], top)
    setting = f"--config-settings=setup-args=-Dqemu={qemu}"
    pip_install(top, setting, f"git+{checkout.as_uri()}")
    shutil.rmtree(checkout)
    return checkout


def by_meson(top, qemu):
    """Into DESTDIR, from where the prefix is moved"""
    options = ["--prefix=/opt/skerry", f"-Dqemu={qemu}", "-Dtests=false"]
    succeed([TOOLS / "meson", "setup", *options, "my build", ROOT], top)
    install = [TOOLS / "meson", "install", "-C", "my build"]
    succeed(["env", f"DESTDIR={top / 'my stage'}", *install], top)
    (top / "my stage/opt/skerry").rename(top / "my prefix")
    assert not [path for path in (top / "my stage").rglob("*") if path.is_file()]
    return ROOT


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(from_wheel, marks=pytest.mark.thorough),
        pytest.param(from_git, marks=pytest.mark.long),
        pytest.param(by_meson, marks=pytest.mark.long),
    ],
)
def installation(request, tmp_path_factory, build_dir):
    """It is read-only. Since that does not stop root, `installed` looks as well."""
    top = tmp_path_factory.mktemp("install")
    qemu = json.loads((build_dir / "tools/products.json").read_bytes())["qemu"]
    checkout = request.param(top, qemu)
    shutil.rmtree(top / "my build", ignore_errors=True)
    succeed(["chmod", "-R", "a-w", "my prefix"], top)
    yield Installation(top / "my prefix", checkout)
    succeed(["chmod", "-R", "u+w", "my prefix"], top)
    shutil.rmtree(top)


@pytest.fixture
def installed(installation, tmp_path):
    """Runs a line of Bash, as a user who has nothing but the installation."""
    home = tmp_path / "my home"
    home.mkdir()
    path = f"{installation.prefix}/bin:/usr/bin:/bin"
    user = ["env", "-i", f"HOME={home}", f"PATH={path}", "LANG=C.UTF-8"]

    def command(line):
        return execute([*user, "bash", "-ec", line], home)

    command.home, command.user = home, user
    before = installation.state()
    yield command
    assert installation.state() == before


def test_it_runs_with_accelerators_and_statistics(installed):
    line = "echo Uryyb | rot13; head -c 8192 /dev/zero | fft | wc -c"
    assert installed(f"skerry run --stats s -c '{line}'").check() == "Hello\n8192\n"
    commit = json.loads((installed.home / "s").read_bytes())["build"]["commit"]
    assert (commit or "") in installed("skerry --version").check()


def test_it_compiles_and_keeps_disks(installed):
    (installed.home / "hello.c").write_text(HELLO)
    result = installed("""
        skerry cc hello.c -o hello
        skerry fs new disk
        skerry run --disk disk --add hello -c './hello > said'
        skerry fs extract disk said
        cat said
    """)
    assert result.check() == "hello\n"


def test_it_resumes_a_snapshot(installed):
    result = installed("""
        skerry run --snapshot saved -c 'snapshot; echo later' > /dev/null
        skerry run --resume saved
    """)
    assert (result.status, result.out) == (0, "later\n"), result.err


def test_it_assembles_and_disassembles(installed):
    shutil.copy(ROOT / "userland/stack/upper.stk", installed.home)
    installed("""
        skerry as upper.stk
        skerry dis upper > again.stk
        skerry as again.stk
        cmp upper again
    """).check()


def test_a_new_project_passes_its_test(installed):
    result = installed(f"""
        skerry new 'my project'
        cd 'my project'
        '{TOOLS}/meson' setup build
        '{TOOLS}/meson' test -C build
    """)
    assert result.status == 0, result.out + result.err
    assert re.search(r"^Ok: +[1-9]", result.out, re.MULTILINE)


def test_gdb_shows_the_source_of_the_kernel_and_of_a_server(installed, installation):
    commands = ["tbreak kernel_boot", "continue", "list kernel_boot", "info source"]
    commands += ["break servers/pager/main.c:main", "continue", "info source"]
    words = " ".join(f"-ex '{each}'" for each in commands)
    result = installed(f"skerry debug -c true -- -batch {words}")
    assert result.status == 0, result.out + result.err
    kernel, server = map(Path, re.findall(r"Located in (.*)", result.out))
    assert kernel.is_relative_to(installation.package / "source/kernel")
    assert server == installation.package / "source/servers/pager/main.c"
    program = installation.package / "system/kernel/kernel.elf"
    assert kernel.stat().st_mtime <= program.stat().st_mtime, "GDB would warn"
    assert len(re.findall(r"Contains \d+ lines", result.out)) == 2


def test_a_printed_command_keeps_its_files_in_the_cache(installed):
    command = installed("skerry run --print-command -c 'echo alone'").check()
    assert f"{installed.home}/.cache/skerry/commands/" in command
    assert installed(command).check() == "alone\n"


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("debug", "apt-get install gdb"),
        ("cc a.c", "apt-get install gcc"),
        *((name, "needs a checkout") for name in CHECKOUT_ONLY),
    ],
)
def test_it_says_what_is_missing(installed, line, advice):
    result = installed(f"""
        mkdir bin
        ln -s $(command -v readlink) "$(command -v skerry)" bin
        PATH=bin skerry {line}
    """)
    assert (result.status, result.out) == (125, "")
    assert advice in result.err


def test_a_hang_is_explained_without_binutils_and_a_crash_asks_for_them(installed):
    (installed.home / "crash.c").write_text("int main(void) { __builtin_trap(); }\n")
    result = installed("""
        skerry cc crash.c -o crash
        mkdir bin
        ln -s $(command -v readlink) "$(command -v skerry)" bin
        PATH=bin skerry run --add crash -c ./crash || true
        PATH=bin skerry run --timeout 5 -c 'sleep 999 | cat'
    """)
    assert result.status == 124
    assert re.search("there is no backtrace: .*apt-get install binutils\n", result.err)
    assert re.search(r"cat \(VPE \d+\) waits for data in pipe", result.err)


def test_every_command_has_help(installed):
    listing = installed("skerry --help").check()
    for name in COMMANDS.keys() - CHECKOUT_ONLY:
        assert f"\n  {name} " in listing
        assert installed(f"skerry help {name}").check().startswith("usage: skerry ")


def test_the_manual_s_examples_can_be_copied(installation, tmp_path):
    command = installation.prefix / "bin/skerry"
    follow("docs/install.md", tmp_path, "The manual and its examples", command=command)


def test_bash_completes_commands_options_and_files(installed):
    result = installed("""
        set +e
        touch my.disk
        source <(skerry completion bash)
        completer=$(complete -p skerry | sed -E 's/.* -F ([^ ]+) .*/\\1/')
        for line in deb 'run --boa' 'run --disk my.' 'fs ex' 'fs ls my.' ben; do
            COMP_WORDS=(skerry $line)
            COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            $completer 2> /dev/null
            echo "${COMPREPLY[*]}"
        done
    """)
    assert result.check() == "debug\n--board\nmy.disk\nextract\nmy.disk\n\n"


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_on_a_terminal(installed, shell):
    start_file, text, script = SHELLS[shell]
    installed(f"""
        mkdir -p .config/fish/completions functions
        mkdir -p .local/share/fish/generated_completions  # or fish makes them first
        skerry completion {shell} > {script}
        touch 'my ówn.disk' hello.c
    """).check()
    (installed.home / start_file).write_text(text)
    command = [*installed.user, "TERM=xterm", shell, "-i"]
    with contextlib.closing(Terminal(command, installed.home)) as session:
        session.expect("ready> ")
        for typed, completed in COMPLETIONS.items():
            session.send(f"skerry {typed}\t\x14")
            session.expect("<<skerry ")
            assert session.expect(">>") == f"{completed} "


def test_pytest_finds_the_fixture_and_leaves_no_bytecode(installed, installation):
    (installed.home / "test_it.py").write_text(USERS_TEST)
    result = installed(f"""
        chmod -R u+w '{installation.prefix}'
        trap "chmod -R a-w '{installation.prefix}'" EXIT
        export PYTHONPATH='{installation.package.parent}'
        '{sys.executable}' -m pytest -q
        '{sys.executable}' -B -m pytest -q -p skerry.pytest_plugin
    """)
    assert re.findall(r"^(.*) in [\d.]+s", result.check(), re.M) == ["1 passed"] * 2
    assert list(installation.prefix.rglob("*-pytest-*.pyc")) == []


def test_the_host_needs_only_its_c_library(installation):
    products = installation.package / "system"
    binaries = [*products.glob("host/*"), *products.glob("accel/logic/*")]
    listing = execute(["ldd", *binaries], products).out
    assert "libglib" in listing
    for name, place in re.findall(r"(\S+) => (.*)", listing):
        assert re.match(r"lib[cm]\.so", name) or place.startswith(str(products))


def contents(path):
    """Debug information may be compressed."""
    data = path.read_bytes()
    yield data
    if data.startswith(b"\x7fELF"):
        with path.open("rb") as file:
            for section in ELFFile(file).iter_sections():
                if section.compressed and section.name.endswith("_str"):
                    yield section.data()


def test_nothing_refers_to_the_checkout_or_the_build(installation):
    places = [f"{installation.checkout}/", "my build", "pip-req-build"]
    assert [
        (path, place)
        for path in installation.package.rglob("*")
        if path.is_file()
        for data in contents(path)
        for place in places
        if os.fsencode(place) in data
    ] == []


def test_it_carries_licences_and_names_sources(installation):
    directory = installation.package / "licences"
    text = (directory / "README").read_text()
    for source in ("busybox", "glibc", "musl", "glib2.0", "nettle", "kissfft"):
        assert re.search(rf" {source}=\d", text)
        assert "opyright" in (directory / f"{source}.copyright").read_text()
    assert "QEMU" in (directory / "qemu/LICENSE").read_text()
    assert re.search(r"QEMU emulator version 10\.0\.\d+\n.*\n +Source: .*10\.0", text)
    named = re.findall(r"\.\./source/qemu-hw/patches/\S+", text)
    assert len(named) == len(list(ROOT.glob("qemu-hw/patches/*.patch")))
    assert all((directory / patch).is_file() for patch in named)


def test_the_package_has_all_sources_but_the_tests():
    tracked = execute(["git", "ls-files"], ROOT).out.splitlines()
    tops = {name.partition("/")[0] for name in tracked if not name.startswith(".")}
    assert tops <= {*stage.SOURCES, "tests"}


def test_pip_and_meson_install_the_same_libraries():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert [each.partition(">=")[0] for each in project["dependencies"]] == [
        pin.partition("==")[0] for pin in requirements.PYTHON_INSTALLED
    ]


def test_missing_packages_are_named_in_one_error():
    with pytest.raises(SkerryError, match=r"apt-get install skerry-a skerry-b$"):
        packages.check_debian(["skerry-a", "gcc", "skerry-b"])


def test_the_manual_names_the_packages_of_the_build():
    page = (ROOT / "docs/install.md").read_text().replace("\\\n", "")
    named = " ".join(re.findall(r"apt-get install (.*)", page)).split()
    assert {*requirements.DEBIAN_BUILD, *requirements.DEBIAN_QEMU} <= set(named)


@pytest.mark.thorough
def test_a_checkout_has_a_version_too(tmp_path):
    number = (ROOT / "VERSION").read_text().strip()
    assert execute([SKERRY, "--version"], tmp_path).check().split()[1] == number
