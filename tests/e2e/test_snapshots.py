# SPDX-License-Identifier: GPL-2.0-or-later
"""Snapshots, as users take and resume them. test_snapshot_state.py has the state."""

import json
import os
import re
import shlex
import shutil
import termios
import zipfile
from pathlib import Path

import pytest

from support.commands import SKERRY, execute
from support.gdb_driver import Gdb, functions
from support.terminal import CTRL_D
from support.tutorial import follow

pytestmark = [
    pytest.mark.thorough,
    pytest.mark.own_cores(reason="a snapshot has its own board"),
]

DESCRIPTION = "skerry-snapshot.json"
NAME = "wärm, 1.snapshot"


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    """A shell that has a variable and a file, and reads lines from its input."""
    directory = tmp_path_factory.mktemp("warm")
    line = "export x=7; echo kept >f; sync; snapshot; shell"
    result = execute([SKERRY, "run", "--snapshot", NAME, "-c", line], directory)
    assert (result.status, result.err) == (0, f"skerry: saved {directory / NAME}\n")
    return directory / NAME


def refusal(result):
    assert (result.status, result.out) == (125, ""), result.err
    return result.err


def test_it_is_resumed_many_times_and_stays_as_it_is(skerry, warm):
    before = warm.read_bytes()
    assert len(before) < 8 << 20
    for options in ([], ["--parallel"]):
        lines = b"echo $x >>f; rot13 <f; exit 3\n"
        result = skerry("run", "--resume", warm, *options, stdin=lines)
        assert (result.status, result.out, result.err) == (3, "xrcg\n7\n", "")
    assert warm.read_bytes() == before


def test_the_prompt_goes_on_in_a_terminal_of_another_size(terminal, skerry):
    first = terminal("run", "--snapshot", "s")
    first.expect()
    first.send("cd /tmp; sleep 1000 &\r")
    first.expect()
    first.send("snapshot\r")
    assert "skerry: saved" in first.expect()

    second = terminal("run", "--resume", "s")
    termios.tcsetwinsize(second.slave, (50, 132))
    second.expect("skerry:/tmp$ ")
    second.send("stty size; jobs; kill %1\r")
    assert re.search(
        r"50 132\r\n.*sleep 1000", second.expect(re.compile(rb"1000.*\n")) + "1000"
    )
    second.send("exit 0\r")
    assert second.wait() == 0
    assert second.modes() == second.initial_modes

    piped = skerry("run", "--resume", "s", stdin=b"kill %1; expr 6 + 36\nexit 0\n")
    assert "42\n" in piped.out.replace("\r", "")


def test_a_guest_that_had_no_terminal_leaves_the_echo_to_the_host(terminal, warm):
    session = terminal("run", "--resume", warm)
    session.send("cat f\r")
    assert "cat f" in session.expect("kept")
    assert session.modes() == session.initial_modes
    session.send(CTRL_D)
    assert session.wait() == 0


def test_gdb_saves_at_a_breakpoint_and_goes_on_with_the_symbols(
    launcher, programs, skerry, tmp_path
):
    shutil.copy(programs / "subject", tmp_path)
    first = Gdb(launcher("debug", "--add=subject", "-c", "./subject"), tmp_path)
    try:
        first("break accrue", "continue")
        frames = functions(first("backtrace"))
        assert "is no snapshot" in first("snapshot subject")
        assert "Usage" in first("snapshot a b")
        assert first("snapshot 'a b'") == f"Saved {tmp_path}/a b.\n"
        first("delete")
        rest = first.run_to_end()
    finally:
        first.close()
    (tmp_path / "subject").unlink()

    second = Gdb(launcher("debug", "--resume", "a b"), tmp_path)
    try:
        second("vpe subject")
        assert functions(second("backtrace")) == frames
        assert frames[0] == "accrue"
        second.run_to_end()
    finally:
        second.close()
    output = skerry("run", "--resume", "a b").check()
    assert output
    assert output in rest


def test_the_guest_never_chooses_the_file(run, tmp_path):
    result = run("snapshot; echo $?; snapshot other; echo $?; shell -c snapshot")
    assert (result.status, result.out) == (1, "1\n1\n")
    for cause in ("without --snapshot FILE", "takes no file", "only a shell that"):
        assert cause in result.err
    assert not list(tmp_path.iterdir())


def test_a_save_that_fails_loses_neither_the_run_nor_the_older_file(warm, tmp_path):
    shutil.copy(warm, tmp_path / "s")
    line = "snapshot || echo goes on"
    limited = ["prlimit", f"--fsize={8 << 20}", SKERRY, "run", "--snapshot=s"]
    result = execute([*limited, "-c", line], tmp_path)
    assert (result.status, result.out) == (0, "goes on\n")
    assert re.search("skerry: no snapshot: .*", result.err)
    assert os.listdir(tmp_path) == ["s"]
    assert (tmp_path / "s").read_bytes() == warm.read_bytes()


def test_only_a_snapshot_is_replaced(run, tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "is no snapshot" in refusal(run("snapshot", "--snapshot=notes"))
    assert "no such directory" in refusal(run("snapshot", "--snapshot=a/b"))
    assert "file of --disk" in refusal(run("snapshot", "--snapshot=d", "--disk=d"))
    assert "file of --get" in refusal(run("snapshot", "--snapshot=s", "--get=f:./s"))
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.parametrize("here", [".", ""])
def test_a_directory_takes_snapshots_and_results_alike(run, skerry, tmp_path, here):
    assert run(": >f; snapshot", f"--snapshot={here}", "--get=f:.").status == 0
    assert sorted(os.listdir(tmp_path)) == ["1.snapshot", "f"]
    assert "is a directory; name a snapshot" in refusal(skerry("run", "--resume=."))


def test_the_default_board_is_checked_like_any_other(run, skerry):
    assert run("snapshot", "--snapshot=s", "--board=spm").status == 0
    assert "another board" in refusal(skerry("run", "--resume=s", "--board=default"))
    assert run("snapshot", "--snapshot=s").status == 0
    skerry("run", "--resume=s", "--board=default").check()


def test_a_newer_disk_file_is_never_overwritten(run, skerry, tmp_path):
    run("echo old >f; sync; snapshot", "--snapshot=s", "--disk=d")
    assert skerry("run", "--resume=s", "--disk=d").check() == ""
    run("echo new >f", "--disk=d").check()
    newer = (tmp_path / "d").read_bytes()

    assert "name a new file" in refusal(skerry("run", "--resume=s", "--disk=d"))
    assert "is not saved to" in skerry("run", "--resume=s").err
    assert (tmp_path / "d").read_bytes() == newer

    skerry("run", "--resume=s", "--disk=fresh").check()
    assert run("cat f", "--disk=fresh").check() == "old\n"


def test_a_volume_that_was_not_granted_is_not_saved(run, skerry, tmp_path):
    manifest = 'extends = "default"\nprogram.fs.modules = ["root"]\n'
    (tmp_path / "m.toml").write_text(manifest)
    run("snapshot; sync; echo on", "--manifest=m.toml", "--snapshot=s")
    result = skerry("run", "--resume=s", "--disk=d")
    assert (result.status, result.out, result.err) == (0, "on\n", "")


def test_get_trace_and_stats_are_about_the_resumed_run(skerry, warm, tmp_path):
    options = ["--get=f", "--get=/etc/passwd", "--trace=t", "--stats=n"]
    skerry("run", "--resume", warm, *options, stdin=b"ls >/dev/null\n").check()
    assert (tmp_path / "f").read_text() == "kept\n"
    assert (tmp_path / "passwd").read_text().startswith("root:")
    trace = (tmp_path / "t").read_text()
    assert re.search(r"shell\(\d+\) -> terminal\(\d+\)", trace)
    assert "?(" not in trace
    names = {
        vpe["name"] for vpe in json.loads((tmp_path / "n").read_text())["run"]["vpes"]
    }
    assert names >= {"init", "fs", "shell", "ls"}
    assert "sync" not in names


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--cores=3"], "another board: pe.core.count is 25 in it, but 3 here"),
        (["--set=pe.fft.cost=1us"], "pe.fft.cost is 5856 in it, but 1000 here"),
        (["--seed=1"], "was saved with no seed, so --seed 1 cannot apply"),
        (["-c", "true"], "-c does not go with --resume"),
        (["--add=."], "--add does not go with --resume"),
        (["--seeds=1..2"], "--seeds does not go with --resume"),
    ],
)
def test_options_for_another_machine_are_refused(skerry, warm, options, cause):
    assert cause in refusal(skerry("run", "--resume", warm, *options))


def test_a_file_that_is_not_whole_is_refused(skerry, warm, tmp_path):
    whole = warm.read_bytes()
    middle = len(whole) // 2
    for data, cause in [
        (whole[:middle], "is cut short"),
        (whole[:middle] + bytes(100) + whole[middle + 100 :], "is damaged"),
        (b"#!/bin/sh\n" * 20, "is no snapshot of Skerry"),
    ]:
        (tmp_path / "s").write_bytes(data)
        assert f"--resume: s: {cause}" in refusal(skerry("run", "--resume=s"))


def test_another_build_is_refused(skerry, warm, tmp_path):
    with zipfile.ZipFile(warm) as old, zipfile.ZipFile(tmp_path / "s", "w") as new:
        description = json.loads(old.read(DESCRIPTION))
        description["build"] |= {"kernel": "0" * 64, "accel/logic/fft.so": "0" * 64}
        new.writestr(DESCRIPTION, json.dumps(description))
    cause = "another build of Skerry; these have changed: kernel, fft.so\n"
    assert refusal(skerry("run", "--resume=s")).endswith(cause)


def test_an_own_logic_is_loaded_only_if_the_user_names_it(
    run, skerry, build_dir, tmp_path
):
    logic = tmp_path / "my, own.so"
    shutil.copy(build_dir / "accel/logic/rot13.so", logic)
    line = "snapshot; echo Uryyb | rot13"
    run(line, "--snapshot=s", f"--set=pe.rot13.logic=./{logic.name}")
    assert f"needs the logic {logic}," in refusal(skerry("run", "--resume=s"))

    moved = logic.rename(tmp_path / "möved.so")
    resume = ["run", "--resume=s", f"--set=pe.rot13.logic=./{moved.name}"]
    assert skerry(*resume).check() == "Hello\n"
    shutil.copy(build_dir / "accel/logic/sha256.so", moved)
    assert "pe.rot13.logic is a file with SHA-256" in refusal(skerry(*resume))


def test_a_logic_with_a_date_in_the_future_has_not_changed(run, build_dir, tmp_path):
    logic = shutil.copy(build_dir / "accel/logic/rot13.so", tmp_path / "own.so")
    os.utime(logic, (2**32, 2**32))
    assert run("snapshot", "--snapshot=s", "--set=pe.rot13.logic=./own.so").status == 0
    assert zipfile.is_zipfile(tmp_path / "s")


def edit(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        description = json.loads(old.read(DESCRIPTION))
        change(description)
        new.writestr(DESCRIPTION, json.dumps(description))
        new.writestr("machine", old.read("machine"))
        new.writestr("programs/0", b"\x7fELF")


@pytest.mark.parametrize(
    "device",
    [
        "skerry-pes,driver=skerry-tracer,file={}/notes",
        "skerry-pes,name=x,kind=stream,count=1,memory=64K,logic={}/notes,cost=1",
        "skerry-pes,name=x,kind=stream,count=1,memory=64K,logic=../../../../..{}/notes,cost=1",
        "skerry-pes,name=x,kind=stream,count=1,memory=64K,logic=fft.so,logic={}/notes,cost=1",
    ],
)
def test_a_description_gives_qemu_no_file(skerry, warm, tmp_path, device):
    (tmp_path / "notes").write_text("mine")
    words = ["-device", device.format(tmp_path)]
    edit(warm, tmp_path / "s", lambda d: d["hardware"]["accelerators"].extend(words))
    result = skerry("run", "--resume=s")
    assert (tmp_path / "notes").read_text() == "mine"
    assert "--resume: s: is damaged" in refusal(result)


@pytest.mark.parametrize(
    "change",
    [
        lambda description: description["programs"].append(["ls", "/bin/ls"]),
        lambda description: description["build"].pop("qemu"),
        lambda description: description["hardware"].update(home_room="much"),
    ],
    ids=["a file of the host's", "no build", "no number"],
)
def test_a_description_that_no_run_writes_is_refused(skerry, warm, tmp_path, change):
    edit(warm, tmp_path / "s", change)
    assert "--resume: s: is damaged" in refusal(skerry("run", "--resume=s"))


def test_no_name_of_a_program_breaks_a_line_of_gdb(skerry, warm, tmp_path):
    edit(warm, tmp_path / "s", lambda d: d["programs"].append(["a\nb", 0]))
    printed = skerry("run", "--resume=s", "--print-command").check()
    scratch = Path(shlex.split(printed)[-1].removeprefix("file:")).parent
    names = os.listdir(scratch / "programs/0")
    shutil.rmtree(scratch)
    assert names == ["a_b"]


@pytest.mark.parametrize("option", ["--trace=s", "--stats=s", "--get=f:s"])
def test_no_result_overwrites_the_snapshot(skerry, warm, tmp_path, option):
    shutil.copy(warm, tmp_path / "s")
    result = skerry("run", "--resume=s", option)
    assert (tmp_path / "s").read_bytes() == warm.read_bytes()
    assert "is also the file of" in refusal(result)


def test_an_own_kernel_goes_along(run, skerry, build_dir, tmp_path):
    shutil.copy(build_dir / "kernel/kernel.elf", tmp_path / "own")
    with (tmp_path / "own").open("ab") as file:
        file.write(b"differs")
    run("snapshot; echo on", "--snapshot=s", "--kernel=own")
    (tmp_path / "own").unlink()
    assert skerry("run", "--resume=s").check() == "on\n"


@pytest.mark.long
def test_a_disk_file_that_is_half_saved_is_no_place_for_one(debug, run, tmp_path):
    gdb = debug("snapshot; echo new >f", "--disk=d", "--snapshot=first")
    gdb("break save_piece", "continue")
    assert (tmp_path / "first").exists()
    assert "in the middle of saving a disk file" in gdb("snapshot second")
    gdb("delete")
    gdb.run_to_end()
    gdb.finish()
    assert not (tmp_path / "second").exists()
    assert run("cat f", "--disk=d").check() == "new\n"


@pytest.mark.long
def test_a_prompt_is_saved_from_another_terminal(terminal, skerry):
    first = terminal("run", "--seed=1")
    first.expect()
    first.send("echo ha")
    first.expect("ha")
    attach = ["debug", f"--attach={first.process.pid}", "--", "-batch"]
    assert "Saved" in skerry(*attach, "-ex", "snapshot s").out
    for session in (first, terminal("run", "--resume=s")):
        session.send("lf | rot13; exit\r")
        session.expect("unys")
        assert session.wait() == 0


def test_the_manual(tmp_path):
    follow("docs/snapshots.md", tmp_path)
