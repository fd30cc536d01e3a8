# SPDX-License-Identifier: GPL-2.0-or-later
"""Manifests: what init makes of them, and how their mistakes are reported."""

import re
import shutil
import signal
from collections.abc import Callable
from pathlib import Path

import pytest

from skerry.description import manifest
from skerry.errors import SkerryError
from support.commands import ROOT, Result, Run, Skerry, without_backtraces

Boot = Callable[[str], Result]

TERMINAL = """
[program.terminal]
serves = "terminal"
host = ["stdin", "stdout", "stderr"]
"""


@pytest.fixture
def boot(skerry: Skerry, tmp_path: Path) -> Boot:
    def command(text: str) -> Result:
        (tmp_path / "m.toml").write_text(text)
        return skerry("run", "--manifest", "m.toml")

    return command


def test_the_shell_grants_a_service_of_the_manifest(run: Run) -> None:
    line = "with counter /examples/counter-client 4 5"
    result = run(line, "--manifest", ROOT / "userland/examples/counter.toml")
    assert result.check().splitlines()[-1] == "9 from this client, 9 in all"


@pytest.mark.needs_groups(reason="it names a group")
def test_a_users_files_run_without_the_usual_servers(
    skerry: Skerry, tmp_path: Path, build_dir: Path
) -> None:
    directory = tmp_path / "my, lab"
    directory.mkdir()
    shutil.copy(build_dir / "userland/examples/counter-server", directory / "zähler")
    text = f"""main = "client"
        [program.client]
        builtin = "counter-client"
        arguments = ["7", "é 1"]
        uses = ["terminal", "counter"]
        pe = "large"
        {TERMINAL}
        [program."mein zähler, 1"]
        file = "zähler"
        serves = "counter"
        quota = "10%"
    """
    (directory / "m.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    result = skerry("run", "--manifest", directory / "m.toml")
    assert (result.status, result.out, result.err) == (
        1,
        "7 from this client, 7 in all\n",
        "client: é 1: invalid argument\n",
    )


def test_a_linux_program_can_be_the_main_program(boot: Boot) -> None:
    result = boot("""extends = "default"
        main = "head"
        [program.shell]
        enabled = false
        [program.head]
        file = "/bin/busybox"
        arguments = ["-c", "5", "/etc/passwd"]
        uses = ["files", "terminal"]
    """)
    assert result.check() == "root:"


def test_a_main_program_that_faults_is_named(boot: Boot, programs: Path) -> None:
    result = boot(f"""main = "actor"
        [program.actor]
        file = "{programs}/actor"
        arguments = ["fault"]
    """)
    assert result.status == 128 + signal.SIGSEGV
    report = r"init: actor \(VPE \d+, PE \d+\): write to unmapped address 0x10 at "
    err = without_backtraces(result.err, 1)
    assert re.fullmatch(report + r"\w+ \(null pointer\)\n", err)


def test_programs_get_their_priorities(run: Run, tmp_path: Path) -> None:
    (tmp_path / "m.toml").write_text("""extends = "default"
        program.shell.priority = 9
        program.pipe.priority = 31
        program.counter-server.serves = "counter"
    """)
    output = run("ps", "--manifest", "m.toml").check()
    found = {row[4]: row[6] for row in map(str.split, output.splitlines())}
    wanted = {"shell": "9", "ps": "9", "pipe": "31", "counter-server": "28"}
    assert {name: found[name] for name in wanted} == wanted


@pytest.mark.parametrize(("keys", "niceness"), [("", 0), ("priority = 0", 16)])
def test_a_program_that_serves_nothing_has_priority_16(
    boot: Boot, programs: Path, keys: str, niceness: int
) -> None:
    result = boot(f"""main = "actor"
        {TERMINAL}
        [program.actor]
        file = "{programs}/actor"
        arguments = ["nice"]
        uses = ["terminal"]
        {keys}
    """)
    assert result.check() == f"{niceness}\n"


@pytest.mark.own_cores(reason="counts the cores")
@pytest.mark.long
def test_a_program_may_share_a_larger_core(run: Run, tmp_path: Path) -> None:
    (tmp_path / "b.toml").write_text("""extends = "default"
        pe.core.count = 1
        pe.small.count = 0
        pe.large.count = 0
        pe.wide = { kind = "paged", count = 1, memory = "512MiB" }
    """)
    assert run("echo a | cat", "--board", "b.toml").check() == "a\n"


@pytest.mark.own_cores(reason="is about one core")
@pytest.mark.long
def test_init_names_a_stuck_program_and_saves_beside_a_spinning_server(
    skerry: Skerry, tmp_path: Path, programs: Path
) -> None:
    actor = f'file = "{programs}/actor", priority = 30'
    (tmp_path / "m.toml").write_text(f"""extends = "default"
        main = "actor"
        program.shell.enabled = false
        program.spinner = {{ {actor}, arguments = ["spin"], serves = "nothing" }}
        program.actor = {{ {actor}, arguments = ["stick"] }}
    """)
    result = skerry("run", "--manifest", "m.toml", "--cores", "1")
    assert result.status == 128 + signal.SIGKILL
    assert re.fullmatch(r"init: actor \(VPE \d+, PE 1\): stuck: .*\n", result.err)


def test_a_quota_holds(boot: Boot) -> None:
    result = boot(f"""main = "producer-consumer"
        {TERMINAL}
        [program.producer-consumer]
        uses = ["terminal"]
        quota = {{ memory = "256KiB", vpes = 2 }}
    """)
    assert result.status == 1
    assert result.err == "producer-consumer: the quota of memory is used up\n"


def test_a_server_that_ends_is_reported_and_its_client_goes_on(boot: Boot) -> None:
    result = boot(f"""main = "counter-client"
        {TERMINAL}
        [program.broken]
        builtin = "counter-client"
        serves = "counter"
        [program.counter-client]
        uses = ["*"]
    """)
    assert result.status == 1
    assert "counter-client: counter: the server is gone\n" in result.err
    report = r'init: the service "counter" is gone: broken \(VPE \d+, PE \d+\): exited'
    assert re.search(report + " with status 1\n", result.err)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('pe = "gpu"', 'cannot start shell on "gpu": the board has no such PE'),
        ('pe = "host-port"', 'cannot start shell on "host-port": no free PE'),
        ('file = "/bin/sh"', "cannot start shell: dynamically linked; only static"),
        ("quota = { vpes = 9999 }", "cannot start shell: the quota of VPEs is used"),
    ],
)
def test_a_program_that_cannot_start_fails_the_machine(
    boot: Boot, keys: str, message: str
) -> None:
    result = boot(f'main = "shell"\n[program.shell]\n{keys}')
    assert (result.status, result.out) == (125, "")
    assert result.err.startswith(f"init: {message}")


def test_a_mistake_stops_the_launcher(boot: Boot) -> None:
    result = boot('main = "shell"')
    assert (result.status, result.err) == (
        125,
        'skerry: m.toml: main: is "shell", but no such program is enabled\n',
    )


MISTAKES = {
    "colour = 1": "colour: unknown key; the keys are main, program",
    "program.shell = 1": "program.shell: is 1, but must be a table",
    "program.shell.use = []": "program.shell.use: unknown key; the keys are file,",
    'program.shell.uses = "files"': 'program.shell.uses: is "files", but must be a',
    'program.shell.uses = ["file"]': 'program.shell.uses: no program serves "file";',
    'program.fs.uses = ["files"]': 'program.fs.uses: it serves "files" itself',
    'program.x.serves = "files"': 'program.x.serves: fs serves "files" already',
    'program.x.serves = "home"': 'program.x.serves: the name "home" is reserved',
    'program.x.serves = "a,b"': "program.x.serves: a service's name has none of",
    'program.x.serves = ""': "program.x.serves: a name must be printable, and not",
    f"program.{'x' * 32}.pe = 'spm'": f"program.{'x' * 32}: a name can have at most 31",
    'program.x.pe = "spm"': "program.x.file: is missing, and the built-in programs",
    'program.x.builtin = "init"': 'program.x.builtin: is "init", but the built-in',
    'program.x.file = "absent"': "program.x.file: there is no file",
    'program.x.file = "."': "program.x.file: there is no file",
    'program.x.file = "m.toml"': "program.x.file: m.toml is not an ELF executable",
    'program.x = { file = "a", builtin = "b" }': "program.x.file: a program has either",
    'program.fs.host = ["power"]': 'program.fs.host: holds "power"; give stdin,',
    'program.fs.modules = ["init"]': 'program.fs.modules: holds "init"; give root,',
    'program.fs.quota = "100%"': 'program.fs.quota: must be from "1%" to "99%"',
    "program.fs.quota = 50": 'program.fs.quota: must be from "1%" to "99%", or a table',
    'program.fs.quota.memory = "1KiB"': "program.fs.quota.memory: must be a multiple",
    "program.fs.quota.vpes = 0": "program.fs.quota.vpes: is 0, but must be from 1",
    "program.fs.restart = true": 'program.fs.restart: the server of "files" holds',
    "program.shell.restart = true": "program.shell.restart: only a program that serves",
    "program.fs.priority = 32": "program.fs.priority: is 32, but must be from 0 to 31",
    'program.fs.priority = "high"': 'program.fs.priority: is "high", but must be a',
    "program.fs.arguments = [1]": "program.fs.arguments: holds 1, but must be a list",
    'program.fs.arguments = ["\\u0000"]': "program.fs.arguments: an argument cannot",
    f"program.fs.arguments = {['a'] * 256}": "program.fs.arguments: there can be at",
    "\n".join(f"program.p{n} = {{}}" for n in range(19)): "program: has 25 programs",
}


@pytest.mark.parametrize("keys", MISTAKES, ids=lambda keys: keys[:40])
def test_a_mistake_names_its_file_key_and_cause(
    keys: str, tmp_path: Path, build_dir: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    Path("m.toml").write_text(f'extends = "default"\n{keys}')
    with pytest.raises(SkerryError) as raised:
        manifest.load("m.toml").modules(build_dir)
    assert str(raised.value).startswith(f"m.toml: {MISTAKES[keys]}")


def test_a_line_that_is_too_long_is_refused() -> None:
    with pytest.raises(SkerryError, match="shell: the arguments must fit in 512 KiB"):
        manifest.load("default").encode([b"-c", b"x" * (1 << 19)])
