# SPDX-License-Identifier: GPL-2.0-or-later
"""The shell's prefix `confine`: what a command can do with it, and what it cannot."""

import re
import shutil
from pathlib import Path

import pytest

from support.batch import outcomes
from support.commands import BACKTRACE, Result, Run
from support.terminal import OpenTerminal

# As in tests/guest/escape/escape.h
QUOTA = "-m 8M -o 400 -v 3"


@pytest.fixture
def home(tmp_path: Path, build_dir: Path, programs: Path) -> Path:
    """The scene of tests/guest/escape/, for `--add home:/home`."""
    home = tmp_path / "home"
    for name in "data/sub", "out", "private", "...":
        (home / name).mkdir(parents=True)
    for name in "data/file", "data/sub/other":
        (home / name).write_text("public")
        (home / name).chmod(0o640)
    for name in "data", "data/sub", "out":
        (home / name).chmod(0o750)
    (home / "secret").write_text("secret")
    (home / "secret").chmod(0o600)
    for directory in home / "data", home / "out":
        (directory / "up").symlink_to("..")
        (directory / "absolute").symlink_to("/home/secret")
        (directory / "relative").symlink_to("../secret")
    shutil.copy(build_dir / "tests/guest/escape", home)
    shutil.copy(programs / "actor", home)
    return home


def with_more_open(line: str) -> str:
    return f"shell -c '{line}' 3< secret 4< . 5>> secret"


def try_to_escape(run: Run, line: str, *options: str) -> tuple[Result, bool]:
    """Also tells whether the files and the victim are as they were."""
    state = "{ ls -lR --full-time . | grep -v out; cat secret data/file; } | md5sum"
    script = f"""
        mkfifo -m 640 data/fifo outer-fifo
        serve store ./actor serve store
        export VICTIM=$!
        sh -c '{state}' >&2
        {line} < data/file
        sh -c '{state}' >&2
        with store ./actor call store >&2
    """
    result = run(script, "--add", "home:/home", *options)
    report = BACKTRACE.sub("", result.err)  # of a child that runs out of memory
    return result, bool(re.fullmatch(r"(\w{32}  -\n)\1store: call 1\n", report))


def test_a_confined_command_reads_only_its_directory(run: Run, home: Path) -> None:
    inside = ["data/file", "/home/data/sub/other"]
    beyond = ["secret", "/home/secret", "data/../secret", "out/relative", "/etc/passwd"]
    beyond += ["data/relative", "data/absolute", "data/up/secret"]
    lines = [
        f"confine -r data cat {' '.join(inside + beyond)}",
        "confine -r data rm data/file",
        f"cat {' '.join(inside + beyond)} > /dev/null",
    ]
    (read, status), removal, unconfined = outcomes(run, lines, "--add=home:/home")
    rest = re.sub(r"cat: can't open '(.*)': .*\n", r" \1", read)
    assert (rest.split(), status) == (["public" * len(inside), *beyond], 1)
    assert removal == ("rm: can't remove 'data/file': Read-only file system\n", 1)
    assert unconfined == ("", 0)


@pytest.mark.thorough
@pytest.mark.parametrize(
    "line",
    [
        f"confine -r data {QUOTA} ./escape",
        with_more_open(f"confine -r data -w out {QUOTA} ./escape"),
        # A confined shell asks for more than it has, on behalf of its child.
        f"cp escape /tmp; confine -r data -r /tmp {QUOTA} shell -c"
        ' "confine -w data -m 1G -o 9999 -v 99 /tmp/escape"',
    ],
    ids=["reading", "writing", "nested"],
)
def test_a_confined_program_finds_no_way_out(run: Run, home: Path, line: str) -> None:
    result, is_untouched = try_to_escape(run, line)
    count, *cases = result.out.splitlines()
    assert [case for case in cases if not case.startswith("ok ")] == [], result.out
    assert (count, is_untouched) == (f"{len(cases)} cases", True), result.err


@pytest.mark.thorough
def test_the_same_attempts_get_through_without_the_prefix(run: Run, home: Path) -> None:
    cases = [
        "it_has_only_the_standard_descriptors",
        "the_library_finds_no_way_out",
        "no_path_leads_out_of_any_session",
        "the_working_directory_shows_nothing",
        "a_read_only_session_changes_nothing",
        "no_other_process_shows",
        "the_machine_cannot_be_inspected",
        "the_kernel_gives_no_more_than_the_quota",
        "new_processes_stay_in_the_quota",
        "pipes_count_as_its_memory",
        "the_pager_gives_no_more_than_the_quota",
    ]
    result, _ = try_to_escape(run, with_more_open("./escape " + " ".join(cases)))
    assert sorted(re.findall(r"^FAILED (\w+):", result.out, re.M)) == sorted(cases)


# Each line, with what it prints on both streams
USES = {
    "confine -r data cat data/file /home/data/sub/../file": "publicpublic",
    "confine cat < secret": "secret",
    "confine sh -c 'read -r x <&3; echo $x' 3< secret": "secret\n",
    "confine cat secret": "cat: can't open 'secret': Permission denied\n",
    "confine ls /bin": "ls: /bin: No such file or directory\n",
    "confine -r data -w out cp data/file out/copy; cat out/copy": "public",
    "confine -r . -w out sh -c 'echo a > out/a; echo b > b'; cat out/a": (
        "sh: can't create b: Read-only file system\na\n"
    ),
    "cd data/sub; confine -r .. cat other ../file; cd": "publicpublic",
    "cd /; confine -r home/data ls home/data/sub; cd": "other\n",
    "confine -r data sh -c 'cd data; pwd; cd ..; pwd'": "/home/data\n/home\n",
    "ln -s data 'é b'; confine -r 'é b/' cat 'é b/file'": "public",
    "confine -s -r data sh -c 'cat data/file | /bin/wc -c; cat secret 2> /dev/null'": (
        "6\n"
    ),
    "confine -s shell -c 'echo a | cat; cat ../home/secret'": (
        "a\ncat: can't open '../home/secret': Permission denied\n"
    ),
    "confine -s -w out sh -c 'mkfifo out/p; echo a > out/p & cat out/p; sync'": "a\n",
    "@spm confine -r data cat data/file": "public",
    "confine -r data cat data/file | confine rot13 | ps | grep -c 'init'": "1\n",
    "confine -s -v 2 sh -c 'sleep 9 & sleep 9 & echo more'": (
        "sh: can't fork: Resource temporarily unavailable\n"
    ),
    "confine -s sh -c 'sleep 1000 &' | cat": "",
    "serve a confine ./actor serve a; confine with a ./actor call a": "a: call 1\n",
    "confine ./actor call a": "actor: no service of this name was granted\n",
}

MISUSES = {
    "confine -r missing true": (126, "confine: missing: no such file or directory"),
    "confine -r secret true": (126, "confine: secret: not a directory"),
    "confine -r '' true": (126, "confine: : no such file or directory"),
    "confine -w . -r data true": (2, "/home/data cannot be read-only within -w /home"),
    "confine -r out/up/data -w / true": (2, "cannot be read-only within -w /"),
    "confine -m 16 true": (2, "confine: -m 16: give a size like"),
    "confine -m M true": (2, "confine: -m M: give a size like"),
    "confine -v -1 true": (2, "confine: -v -1: give a number"),
    "confine -s -s -s true": (2, "confine: at most 7 directories"),
    "confine confine true": (2, "confine: a stage can have one"),
    "confine -v 0 true": (126, "true: cannot start: the quota of VPEs"),
    "confine -m 4K true": (126, "true: cannot start: the quota of memory"),
    "confine -o 1 true": (126, "true: cannot start: the quota of kernel objects"),
}


@pytest.mark.thorough
@pytest.mark.needs_groups(reason="a line asks for a scratchpad")
def test_programs_work_with_what_they_are_given(run: Run, home: Path) -> None:
    found = outcomes(run, USES, "--add=home:/home")
    assert {line: text for line, (text, _) in zip(USES, found, strict=True)} == USES


@pytest.mark.thorough
def test_a_wrong_option_is_named_and_runs_nothing(run: Run, home: Path) -> None:
    result = run("".join(f"{line}; echo $?\n" for line in MISUSES), "--add=home:/home")
    answers = zip(result.out.split(), result.err.splitlines(), strict=True)
    for (status, text), answer in zip(MISUSES.values(), answers, strict=True):
        assert (int(answer[0]), text in answer[1]) == (status, True), answer


@pytest.mark.thorough
def test_each_quota_that_is_too_small_is_named_as_the_cause(run: Run) -> None:
    result = run("".join(f"confine -o {n} true; echo $?\n" for n in range(0, 99, 3)))
    assert set(result.out.split()) == {"126", "137", "0"}
    for line in BACKTRACE.sub("", result.err).splitlines():
        assert "quota" in line or "out of memory" in line


@pytest.mark.thorough
def test_an_output_on_the_terminal_does_not_give_the_keyboard(
    terminal: OpenTerminal,
) -> None:
    shell = terminal("run")
    shell.expect()
    for line in "confine cat <&1", "confine stty -isig <&2":
        shell.send(line + "\r")
        shell.expect("Permission denied")
        shell.expect()
    shell.send("confine -s sh -c 'echo a > /dev/tty'\r")
    shell.expect("can't create /dev/tty")
    shell.expect()
    shell.send("confine sh -c 'read x; echo $x$x'\rtyped\r")
    shell.expect("typedtyped")


@pytest.mark.thorough
def test_only_a_writable_directory_lets_it_save_the_disk_file(
    terminal: OpenTerminal, tmp_path: Path
) -> None:
    shell = terminal("run", "--disk", "a.disk")
    shell.expect()
    empty = (tmp_path / "a.disk").read_bytes()
    for option in "-r", "-w":
        shell.send(f"echo a > a; confine {option} . sync; echo status $?\r")
        shell.expect("status 0")
        shell.expect()
        assert ((tmp_path / "a.disk").read_bytes() == empty) == (option == "-r")
