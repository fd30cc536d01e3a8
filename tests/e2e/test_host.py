# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry run` and `skerry cc`: streams, statuses, copies, signals and limits."""

import os
import re
import signal
from pathlib import Path

import pytest

from skerry.errors import SkerryError
from skerry.running.volumes import Copy, parse_add, parse_get
from support.commands import SKERRY, Run, Skerry, execute
from support.terminal import OpenTerminal


def test_streams_pass_apart_and_byte_for_byte(run: Run) -> None:
    data = bytes(range(256)) * 300
    result = run("cat; echo 'é, \"x\"' >&2; exit 42", stdin=data)
    assert (result.status, result.stdout, result.err) == (42, data, 'é, "x"\n')


@pytest.mark.also_on_cores(1, 2)
def test_the_main_job_prints_what_the_host_prints(run: Run, tmp_path: Path) -> None:
    book = "".join(f"{word}, " * (3 * len(word)) for word in ["a", "be", "sea", "Deed"])
    (tmp_path / "book.txt").write_text(book * 50)
    line = 'cat book.txt | tr -cs A-Za-z "\\n" | sort | uniq -c | sort -rn | head -5'
    expected = execute(["sh", "-c", line], tmp_path).check()
    assert run(line, "--add", "book.txt").check() == expected


def test_files_go_in_and_come_out_even_after_a_failure(
    run: Run, tmp_path: Path
) -> None:
    (tmp_path / "a tree/é").mkdir(parents=True)
    (tmp_path / "a tree/é/x,y").write_text("deep\n")
    (tmp_path / "12:30").write_text("colon\n")
    (tmp_path / "12:30").chmod(0o751)
    result = run(
        "stat -c %a 12:30; cat 'a tree/é/x,y' /opt/t > /tmp/out; exit 3",
        *("--add", "a tree/", "--add", "12:30", "--add", "12\\:30:/opt/t"),
        *("--get", "absent", "--get", "/tmp/out", "--get", "a tree:new:dir"),
    )
    assert (result.status, result.out) == (3, "751\n")
    assert result.err.startswith("skerry: --get: ")
    assert "absent" in result.err
    assert (tmp_path / "out").read_text() == "deep\ncolon\n"
    assert (tmp_path / "new:dir/é/x,y").read_text() == "deep\n"


def test_a_missing_result_fails_a_run_that_succeeded(run: Run) -> None:
    assert run("", "--get", "absent").status == 125


def test_guest_paths(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("d/home").mkdir(parents=True)
    Path("d/f").touch()
    assert parse_add("d/f") == [Copy("d/f", "/home/f")]
    assert parse_add("d/f:x/") == [Copy("d/f", "/home/x/f")]
    assert parse_add("d/f:../tmp/g") == [Copy("d/f", "/tmp/g")]
    assert parse_add("d:/") == [Copy("d", "/"), Copy("d/home", "/home")]
    assert parse_get("//home/a\\:b/") == [Copy("a:b", "/home/a:b")]
    assert not Copy("", "/homework").is_in_home
    with pytest.raises(SkerryError, match="cannot write into"):
        parse_get("x:d/f/below")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["boot"], 'there is no command "boot"'),
        (["run", "--seed", "x"], 'argument --seed: "x" is not a whole number'),
        (["run", "--timeout", "0"], 'argument --timeout: "0" is not a number of sec'),
        (
            ["run", "--add", "/dev/urandom:f", "--set", "files.home=1MiB"],
            "--add: /home/f: no space left on device; --set files.home=",
        ),
        (["run", "--add", "absent"], "--add: absent: No such file or directory"),
    ],
)
def test_a_wrong_command_line_is_125(
    skerry: Skerry, arguments: list[str], message: str
) -> None:
    result = skerry(*arguments)
    assert (result.status, result.out) == (125, "")
    assert result.err.startswith(f"skerry: {message}")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "./hello"], "arguments: ./hello; a line goes in quotes after -c"),
        (["run", "-d", "guest_errors"], "guest_errors; QEMU's options go after --"),
        (["run", "--core", "1"], "arguments: --core 1 (see `skerry run --help`)"),
        (["run", "--resume="], "--resume: the path is empty"),
        (["run", "--kernel=", "--print-command"], "--kernel: the path is empty"),
        (["debug", "--disk="], "--disk: the path is empty"),
    ],
)
def test_a_common_slip_is_explained(
    skerry: Skerry, arguments: list[str], message: str
) -> None:
    result = skerry(*arguments)
    assert (result.status, result.out) == (125, "")
    assert message in result.err


def test_a_printed_command_runs_later_and_repeats(run: Run, tmp_path: Path) -> None:
    (tmp_path / "it's").write_text("kept\n")
    line = "cat it*; head -c 8 /dev/urandom | od -x"
    command = run(line, "--add", "it's", "--seed", "7", "--print-command").check()
    (tmp_path / "it's").unlink()
    first, second = (execute(["sh", "-c", command], Path("/")).check() for _ in "12")
    assert first.startswith("kept\n0000000 ")
    assert first == second


def test_a_timeout_is_124(run: Run) -> None:
    result = run("sleep 1000", "--timeout", "0.3")
    assert result.status == 124
    assert re.fullmatch(r"skerry: timed out after 0\.3 s\n(  .*\n)*", result.err)


def test_a_killed_qemu_is_125_and_the_terminal_is_restored(
    terminal: OpenTerminal,
) -> None:
    session = terminal("run")
    session.expect()
    assert session.modes() != session.initial_modes
    os.kill(session.child(), signal.SIGKILL)
    session.expect("skerry: QEMU was killed by signal 9")
    assert session.wait() == 125
    assert session.modes() == session.initial_modes


def test_qemu_ends_with_a_killed_launcher(
    terminal: OpenTerminal, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    session = terminal("run")
    session.expect()
    with session.child_ending():
        session.process.kill()
    assert session.modes() == session.initial_modes


@pytest.mark.long
def test_a_machine_that_ignores_the_button_is_killed(terminal: OpenTerminal) -> None:
    session = terminal("run")
    session.expect()
    os.kill(session.child(), signal.SIGSTOP)
    session.process.terminate()
    session.expect("skerry: the guest did not power off within 5 s, and was killed")
    assert session.wait() == 128 + signal.SIGTERM
    assert session.modes() == session.initial_modes


@pytest.mark.long
def test_it_works_through_a_link_and_with_closed_input(tmp_path: Path) -> None:
    (tmp_path / "a link").symlink_to(SKERRY)
    line = "'./a link' run -c 'cat; echo done' <&-"
    assert execute(["sh", "-c", line], tmp_path).check() == "done\n"


@pytest.mark.thorough
def test_the_lines_status_is_kept_with_closed_output(tmp_path: Path) -> None:
    line = '"$0" run -c "echo lost; exit 3" 2>&1 >&-; echo $?'
    assert execute(["sh", "-c", line, SKERRY], tmp_path).check() == "3\n"


def test_cc_builds_a_native_program_in_steps(
    skerry: Skerry, run: Run, tmp_path: Path
) -> None:
    (tmp_path / "a b.c").write_text(
        "#include <math.h>\n#include <stdio.h>\n#include <skerry/vpe.h>\n"
        'int main(int n, char **v) { return !printf("%.3f\\n", sqrt(n + ONE)); }\n'
    )
    assert "x86_64-linux-musl/math.h" in skerry("cc", "-E", "a b.c").check()
    skerry("cc", "-Wall", "-DONE=1", "-c", "a b.c").check()
    skerry("cc", "a b.o", "-lm", "-o", "root").check()
    assert run("./root", "--add", "root").check() == "1.414\n"
    assert skerry("cc", "absent.c").status == 1
