# SPDX-License-Identifier: GPL-2.0-or-later
"""The POSIX layer: the same static executables behave as they do on the host."""

import itertools
import random
import shutil
import time
from pathlib import Path

import pytest

from support.commands import ROOT, Run, on_host
from support.sweeps import long
from support.terminal import OpenTerminal

PROBES = ["probe-musl", "probe-glibc", long("probe-pie")]
PORTABLE_GROUPS = ["entry", "files", "names", "memory", "process", "signals", "threads"]
ENDINGS = {
    "exit": "7",
    "abort": "134",
    "broken-pipe": "141",
    "unblock": "blocked 143",
    "alarm": "142",
    "handled-fault": "139",
    "no-room": "139",
    "later-thread": "9",
}
WORD_COUNT = r'cat book.txt | tr -cs A-Za-z "\n" | sort | uniq -c | sort -rn | head -5'


def passed(groups: list[str]) -> str:
    return "".join(f"{group} ok\n" for group in groups)


@pytest.mark.parametrize("name", PROBES)
@pytest.mark.needs_groups(reason="it uses both kinds of core")
def test_system_calls_behave_as_on_linux(
    run: Run, build_dir: Path, tmp_path: Path, name: str
) -> None:
    probe = shutil.copy(build_dir / "tests/posix" / name, tmp_path / "probe")
    line = f"./probe {' '.join(PORTABLE_GROUPS)}"
    assert on_host(line, tmp_path) == passed(PORTABLE_GROUPS)

    line = f"{line} skerry; @spm {line} skerry; @spm ./probe scratchpad"
    guest = run(line, "--add", probe)
    everywhere = [*PORTABLE_GROUPS, "skerry"]
    assert guest.check() == passed([*everywhere, *everywhere, "scratchpad"])


def test_processes_signal_each_other_as_on_linux(
    run: Run, build_dir: Path, tmp_path: Path
) -> None:
    probe = shutil.copy(build_dir / "tests/posix/probe-musl", tmp_path / "probe")
    guest = run("./probe sending", "--add", probe)
    assert guest.check() == on_host("./probe sending", tmp_path) == passed(["sending"])


@pytest.mark.long
@pytest.mark.parametrize("seed", range(8))
def test_signals_and_threads_hold_at_any_timing(
    run: Run, build_dir: Path, seed: int
) -> None:
    names = ["probe-musl", "probe-glibc", "probe-native"]
    groups = ["signals", "threads", "sending"]
    line = "; ".join(f"./{name} {' '.join(groups)}" for name in names)
    adds = [f"--add={build_dir / 'tests/posix' / name}" for name in names]
    slices = ["--set=kernel.slice=30us"] if seed % 2 else []
    guest = run(line, *adds, *slices, f"--seed={seed}")
    assert guest.check() == passed(groups * len(names))


def test_a_signal_ends_a_program_with_its_status(run: Run, build_dir: Path) -> None:
    line = "; ".join(f"./probe-musl {ending}; echo $?" for ending in ENDINGS)
    guest = run(line, "--add", build_dir / "tests/posix/probe-musl")
    assert guest.out.split() == " ".join(ENDINGS.values()).split()
    assert "failed" not in guest.err


@pytest.mark.parametrize("name", ["tools.sh", long("more-tools.sh")])
def test_busybox_tools_print_what_they_do_on_the_host(
    run: Run, tmp_path: Path, name: str
) -> None:
    script = shutil.copy(ROOT / "tests/posix" / name, tmp_path)
    expected = on_host(f"sh {name} 2>&1", tmp_path)
    assert expected.endswith("\ndone\n")
    assert run(f"shell {name} 2>&1", "--add", script).check() == expected


@pytest.mark.no_seed(reason="it compares the date with the host's")
def test_busybox_describes_the_machine(run: Run) -> None:
    line = (
        "id; uname -sm; nproc; date +%s; df /home | awk 'END { print $NF }';"
        "touch file; ls -l file | awk '{ print $3, $4 }';"
        "head -c 100000 /dev/zero > file; du -k file; A='b c'; export A; env | grep ^A="
    )
    before = int(time.time())
    user, system, cores, now, *rest = run(line).check().splitlines()
    assert (user, system, cores) == ("uid=0(root) gid=0(root)", "Skerry x86_64", "1")
    assert before - 1 <= int(now) <= time.time() + 1
    assert rest == ["/home", "root root", "100\tfile", "A=b c"]


def test_programs_see_the_terminal(terminal: OpenTerminal) -> None:
    session = terminal("run", "-c", "tty; stty size; stty -echo; stty -a")
    assert session.expect("24 80") == "/dev/tty\r\n"
    session.expect(" -echo ")
    assert session.wait() == 0


@pytest.mark.needs_groups(reason="it uses both kinds of core")
@pytest.mark.long
@pytest.mark.parametrize("length", [520, 5200])
def test_the_word_count_pipeline_matches_the_host(
    run: Run, tmp_path: Path, length: int
) -> None:
    generator = random.Random(1)
    words = [
        "".join(generator.choices("etaoinshrdluTAé", k=generator.randint(2, 40)))
        for _ in range(2000)
    ]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    lines = (" ".join(generator.choices(words, weights, k=10)) for _ in range(length))
    book = tmp_path / "book.txt"
    book.write_text(".\r\n".join(lines), encoding="utf-8")
    assert book.stat().st_size > 202 * length

    expected = on_host(WORD_COUNT, tmp_path)
    assert len(expected.splitlines()) == 5
    assert run(WORD_COUNT, "--add", "book.txt", "--board", "spm").check() == expected

    stages = WORD_COUNT.split(" | ")
    kinds = itertools.cycle(["@paged", "@spm"])
    mixed = " | ".join(f"{next(kinds)} {stage}" for stage in stages)
    assert len(stages) > 2
    assert run(f"{WORD_COUNT}; {mixed}", "--add", "book.txt").check() == 2 * expected


@pytest.mark.needs_groups(reason="it names two groups")
def test_a_scratchpad_without_room_for_a_heap_is_refused(
    run: Run, tmp_path: Path
) -> None:
    groups = "".join(
        f'[pe.{name}]\nkind = "spm"\ncount = 1\nmemory = "{size}MiB"\n'
        "endpoints = 32\nheaders = 64\n"
        for name, size in [("tight", 6), ("roomy", 7)]
    )
    (tmp_path / "board.toml").write_text(f'extends = "spm"\n{groups}')
    guest = run("@tight cat; echo $?; @roomy uname -m", "--board", "board.toml")
    assert guest.out == "126\nx86_64\n"
    assert "too large for the scratchpad" in guest.err
