# SPDX-License-Identifier: GPL-2.0-or-later
"""fork and exec: as on the host, and what is Skerry's own about them."""

import shutil
from pathlib import Path

import pytest

from support.commands import Run, execute

GROUPS = ["fork", "vfork", "exec", "scripts", "threads"]
PASSED = "".join(f"{group} ok\n" for group in GROUPS)
KINDS = ["glibc", "musl", "native", "packed"]
HOME = ("--add", "home:/home")
FEW_ENDPOINTS = ("--set", "pe.core.endpoints=8")


@pytest.fixture(autouse=True)
def home(tmp_path: Path, build_dir: Path) -> Path:
    """A tree for HOME, with the programs of tests/posix/spawner."""
    built, home = build_dir / "tests/posix", tmp_path / "home"
    home.mkdir()
    for kind in KINDS:
        shutil.copy(built / f"spawner-{kind}", home / kind)
    shutil.copy(built / "entangled", home)
    return home


def checks(*kinds: str) -> str:
    return "; ".join(f"./{kind} {' '.join(GROUPS)}" for kind in kinds)


def write_program(path: Path, text: str) -> None:
    path.write_bytes(text.encode())
    path.chmod(0o755)


def test_programs_fork_and_exec_as_on_linux(run: Run, home: Path) -> None:
    for kind in "glibc", "musl":
        assert execute([home / kind, *GROUPS], home.parent).check() == PASSED
    guest = run(f"{checks('glibc', 'native')}; ./entangled 2", *HOME)
    assert guest.check() == 2 * PASSED + "untangled\n"


@pytest.mark.long
@pytest.mark.parametrize("seed", range(4))
def test_they_do_so_in_any_order_of_events(run: Run, seed: int) -> None:
    options = ["--seed", str(seed), *(FEW_ENDPOINTS if seed % 2 else ())]
    assert run(checks(*KINDS), *HOME, *options).check() == len(KINDS) * PASSED
    assert run("./entangled 3", *HOME, *options[:2]).check() == "untangled\n"


def test_sh_starts_every_kind_of_file_or_says_why_not(run: Run, home: Path) -> None:
    write_program(home / "é crlf", "\ufeff#!/bin/echo  one option \r\nrest\r\n")
    write_program(home / "cr", "#!/bin/echo\rrest\r")
    write_program(home / "plain", "echo plain $1\n")
    write_program(home / "absent", "@=absent\n")
    write_program(home / "turn", "\ufeff@=rot13\r\n")
    script = """
        ./musl refusals 2>/dev/null
        for file in ./dynamic ./foreign ./damaged ./cr ./absent; do $file; echo $?; done
        './é crlf' word; ./plain word
        ./packed as become ./native as become ./musl as become /bin/ps |
            grep -ow -e ps -e packed -e native -e musl
        echo abc | ./turn; echo abc > in; echo in | xargs -I@ sh -c 'rot13 < @'
        rot13 < /dev/zero | head -c 1 > /dev/null
        rot13 < /dev/zero > /dev/null & kill $!; wait $! 2>/dev/null; echo $?
    """
    (home / "script").write_text(script, encoding="utf-8")
    guest = run("sh script", *HOME, *FEW_ENDPOINTS)
    assert guest.out.splitlines() == [
        "refusals ok",
        *5 * ["126"],
        "one option ./é crlf word",
        "plain word",
        "ps",
        "nop",
        "nop",
        "143",
    ]
    assert guest.err.splitlines()[::2] == [
        "./dynamic: dynamically linked; only static programs can run",
        "./foreign: an executable for another architecture",
        "./damaged: a damaged ELF file",
        "./cr: a carriage return: lines must end in LF or CR LF",
        "./absent: the board has no accelerator of this name",
    ]


@pytest.mark.long
def test_an_accelerators_status_is_that_of_the_process(run: Run, home: Path) -> None:
    guest = run("sh -c 'set -o pipefail; rot13 < /dev/zero | true; echo $?'")
    assert guest.check() == "141\n"
    guest = run("sh -c 'rot13 nonsense < /dev/null; echo $?'")
    direct = run("rot13 nonsense < /dev/null; echo $?")
    assert guest.out == direct.out != "0\n"
    assert guest.err == direct.err
    assert run("sleep 2 | ./musl as alarmed /accel/rot13", *HOME).status == 142


@pytest.mark.needs_groups(reason="it uses both kinds of core")
def test_a_scratchpad_says_once_that_it_cannot(run: Run) -> None:
    guest = run("@spm ./musl no-pager", *HOME)
    assert guest.out == "no-pager ok\n"
    assert guest.err == "fork: this core has no pager, which fork and exec need\n"


@pytest.mark.thorough
@pytest.mark.parametrize(
    "group", ["idle-children", "former-mappings", "file-in-pieces"]
)
def test_forks_and_mappings_leave_room(run: Run, group: str) -> None:
    assert run(f"./musl {group}", *HOME).check() == f"{group} ok\n"


@pytest.mark.long
def test_nothing_is_left_of_thousands_of_processes(
    run: Run, home: Path, build_dir: Path
) -> None:
    shutil.copy(build_dir / "tests/posix/probe-musl", home)
    work = f"{checks('musl')}; ./musl quota refusals 2>/dev/null; ./entangled 20"
    many = "./musl as repeat 2000 ./native as exit 0"
    state = "echo ==; lspe -r; ./probe-musl free; echo =="
    parts = run(f"{work}; {state}; {work} && {many} && {state}", *HOME).check()
    first, before, second, after, _ = parts.split("==\n")
    assert first == second == f"{PASSED}quota ok\nrefusals ok\nuntangled\n"
    assert "objects" in before
    assert after == before
