# SPDX-License-Identifier: GPL-2.0-or-later
"""`--disk` and `skerry fs`: what is saved, when, and what is refused."""

import os
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

from skerry.running.emulator import GRACE
from support.commands import TIME_LIMIT, Launcher, Run, Skerry
from support.terminal import OpenTerminal, Terminal


def write_note(terminal: OpenTerminal, *options: str) -> Terminal:
    session = terminal("run", "--disk", "a.disk", *options)
    session.expect()
    session.send("echo saved > note; echo o''k\r")
    session.expect("ok\r\n")
    return session


def saved_note(skerry: Skerry, tmp_path: Path) -> str:
    skerry("fs", "extract", "a.disk", "note").check()
    return (tmp_path / "note").read_text()


def test_home_outlives_the_run(run: Run, skerry: Skerry, tmp_path: Path) -> None:
    name = "my é,disk:1"
    (tmp_path / "link").symlink_to(name)
    (tmp_path / "added").write_text("two\n")
    run("echo one > f; echo gone > /tmp/f", "--disk", "link").check()
    (tmp_path / name).chmod(0o640)
    # The guest changes nothing here, and what was added must stay all the same.
    run("", "--disk", name, "--add", "added").check()

    assert run("cat f added; ls /tmp", "--disk", "link").check() == "one\ntwo\n"
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / name).stat().st_mode & 0o777 == 0o640
    assert sorted(os.listdir(tmp_path)) == ["added", "link", name]
    listing = skerry("fs", "ls", name).check().splitlines()
    assert [Path(line.split()[-1]).name for line in listing] == ["added", "f"]
    assert (
        skerry("fs", "ls", name, "/").err == "skerry: /: a disk file holds only /home\n"
    )


def test_the_disk_file_is_neither_added_nor_overwritten(
    run: Run, skerry: Skerry, tmp_path: Path
) -> None:
    line = "ls; echo saved > note; echo other > a.disk"
    result = run(line, "--disk", "a.disk", "--add", ".:.", "--get", ".:.")
    assert (result.status, result.out) == (125, "")
    assert result.err.splitlines() == [
        "skerry: ./a.disk: the disk file itself, left out",
        "skerry: --get: ./a.disk: the disk file itself, not overwritten",
    ]
    (tmp_path / "link").symlink_to("a.disk")
    assert skerry("fs", "extract", "a.disk", "note", "link").status == 125
    assert saved_note(skerry, tmp_path) == "saved\n"


def test_a_volume_has_the_room_that_the_board_says(run: Run) -> None:
    line = "dd if=/dev/zero of=f bs=1M count=2 status=none"
    run(line, "--disk", "a.disk", "--set", "files.home=2MiB").check()
    result = run("", "--disk", "a.disk", "--set", "files.home=1MiB")
    assert result.status == 125
    assert result.err.endswith(" KiB; --set files.home=SIZE makes room\n")


def test_sync_saves_and_no_second_run_gets_in(
    terminal: OpenTerminal,
    run: Run,
    skerry: Skerry,
    tmp_path: Path,
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    refusal = (125, "skerry: --disk: a.disk: another run is using it\n")
    session = write_note(terminal)
    before = run("", "--disk", "a.disk")
    session.send("sync; echo lost > note; echo o''k\r")
    session.expect("ok\r\n")
    after = run("", "--disk", "a.disk")
    assert (before.status, before.err) == (after.status, after.err) == refusal

    os.killpg(session.process.pid, signal.SIGKILL)
    session.wait()
    assert saved_note(skerry, tmp_path) == "saved\n"


def test_closing_the_terminal_saves(
    terminal: OpenTerminal, skerry: Skerry, tmp_path: Path
) -> None:
    session = write_note(terminal)
    session.hang_up()
    session.wait()
    assert saved_note(skerry, tmp_path) == "saved\n"


@pytest.mark.also_on_cores(1)
def test_a_signal_to_the_launcher_saves(
    terminal: OpenTerminal, skerry: Skerry, tmp_path: Path
) -> None:
    session = write_note(terminal)
    session.process.terminate()
    assert session.wait() == 128 + signal.SIGTERM
    assert saved_note(skerry, tmp_path) == "saved\n"


def test_a_signal_to_the_whole_group_saves(
    launcher: Launcher, skerry: Skerry, tmp_path: Path
) -> None:
    line = "echo saved > note; echo ok; sleep 1000"
    with subprocess.Popen(
        launcher("run", "--disk", "a.disk", "--timeout", str(TIME_LIMIT), "-c", line),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        cwd=tmp_path,
        start_new_session=True,
    ) as process:
        assert process.stdout
        assert process.stdout.readline() == b"ok\n"
        os.killpg(process.pid, signal.SIGTERM)
    assert process.returncode == 128 + signal.SIGTERM
    assert saved_note(skerry, tmp_path) == "saved\n"


def test_a_save_that_fails_is_reported_and_keeps_the_old_disk(
    terminal: OpenTerminal, run: Run, tmp_path: Path
) -> None:
    session = write_note(terminal)
    old = (tmp_path / "a.disk").read_bytes()
    (tmp_path / ".a.disk.saving").mkdir()
    session.send("exit\r")
    session.expect("init: the files were not saved: input/output error")
    assert session.wait() == 125
    assert (tmp_path / "a.disk").read_bytes() == old

    result = run("echo booted", "--disk", "a.disk")
    assert (result.status, result.out) == (125, "")
    assert "cannot save through .a.disk.saving: Is a directory" in result.err


def test_the_power_button_gives_the_signals_status(
    terminal: OpenTerminal, skerry: Skerry, tmp_path: Path
) -> None:
    session = write_note(terminal)
    os.kill(session.child(), signal.SIGINT)
    assert session.wait() == 128 + signal.SIGINT
    assert saved_note(skerry, tmp_path) == "saved\n"


def test_a_damaged_or_newer_file_is_refused_and_untouched(
    run: Run, skerry: Skerry, tmp_path: Path
) -> None:
    disk = tmp_path / "a.disk"
    skerry("fs", "new", disk).check()
    skerry("fs", "check", disk).check()
    good = disk.read_bytes()
    newer = good[:8] + struct.pack("<II", 99, ~99 & 0xFFFFFFFF) + good[16:]
    for content, cause in [
        (good[:-1] + bytes([good[-1] ^ 1]), "damaged"),
        (newer, "newer"),
        (b"My thesis\n", "not a Skerry disk"),
    ]:
        disk.write_bytes(content)
        result = run("echo booted > f", "--disk", disk)
        assert (result.status, disk.read_bytes()) == (125, content)
        assert cause in result.err.removeprefix(f"skerry: {disk}: ")
    assert skerry("fs", "new", disk).status == 125
    assert disk.read_bytes() == b"My thesis\n"


@pytest.mark.long
def test_a_timeout_saves(run: Run, skerry: Skerry, tmp_path: Path) -> None:
    line = "echo saved > note; sleep 1000"
    assert run(line, "--disk", "a.disk", "--timeout", "5").status == 124
    assert saved_note(skerry, tmp_path) == "saved\n"


def begin_a_large_save(terminal: OpenTerminal, tmp_path: Path) -> Terminal:
    (tmp_path / "big").write_bytes(b"x" * (100 << 20))
    session = write_note(terminal, "--add", "big")
    session.process.terminate()
    while not (tmp_path / ".a.disk.saving").exists():
        assert session.process.poll() is None
    return session


@pytest.mark.long
def test_a_kill_during_a_save_leaves_a_whole_disk(
    terminal: OpenTerminal, run: Run, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    session = begin_a_large_save(terminal, tmp_path)
    with session.child_ending():
        session.close()
    listing = run("touch big; stat -c '%n %s' *", "--disk", "a.disk").check()
    assert listing in (f"big {100 << 20}\n", f"big {100 << 20}\nnote 6\n")
    assert not (tmp_path / ".a.disk.saving").exists()


@pytest.mark.long
def test_a_slow_save_is_not_cut_short(
    terminal: OpenTerminal, skerry: Skerry, tmp_path: Path
) -> None:
    session = begin_a_large_save(terminal, tmp_path)
    os.kill(session.child(), signal.SIGSTOP)
    time.sleep(GRACE + 2)
    os.kill(session.child(), signal.SIGCONT)
    assert session.wait() == 128 + signal.SIGTERM
    assert saved_note(skerry, tmp_path) == "saved\n"
