# SPDX-License-Identifier: GPL-2.0-or-later
"""The launcher's side of the probe never hangs a run, whatever the guest does."""

import json
import os
import re
import socket
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from skerry.building.build import Products
from skerry.running.attendant import Attendant
from support.commands import ROOT, TIME_LIMIT, execute
from support.gdb_batch import batch_of
from support.processes import memory_of

ODD_NAME = 'a"b,\\n\\x1b[2J\\xff€'  # unruly.c's, as it is shown
PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)


@pytest.fixture(scope="module")
def unruly(programs):
    return programs / "unruly"


@pytest.fixture
def start(launcher):
    """Start a run on pipes, and wait for its first line."""
    processes = []

    def command(*options):
        processes.append(subprocess.Popen(launcher("run", *options), **PIPES))
        assert processes[-1].stdout.readline()
        return processes[-1]

    yield command
    for process in processes:
        process.terminate()
        process.wait()


@pytest.fixture
def layouts(build_dir, tmp_path, replace_product):
    """The copy that runs use, which is the test's to spoil."""
    file = tmp_path / "layouts.json"
    file.write_bytes(Products(build_dir).path("layouts").read_bytes())
    replace_product("layouts", file)
    return file


def connect_as_gdb(process):
    (address,) = Path(tempfile.gettempdir()).glob(f"skerry-*/gdb-{process.pid}")
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(TIME_LIMIT)
    connection.connect(str(address))
    return connection


def test_an_event_that_comes_with_the_answer_to_go_is_served(build_dir, tmp_path):
    launch = SimpleNamespace(
        scratch=tmp_path,
        products=Products(build_dir),
        executables=list,
        is_exclusive=False,
    )
    attendant = Attendant(launch)
    event = b'{"event": "note", "kind": 3, "vpe": 9}\n'
    with socket.socket(fileno=os.dup(attendant.descriptor)) as probe:
        probe.settimeout(TIME_LIMIT)
        attendant.start(None)
        probe.sendall(event)
        with probe.makefile("rb") as requests:
            for request, answer in [("hold", b""), ("go", event), ("go", b"")]:
                assert json.loads(requests.readline()) == {"do": request}
                probe.sendall(b"{}\n" + answer)


def test_an_ordinary_run_imports_nothing_of_the_debugger(tmp_path):
    python = ["/usr/bin/python3", "-IS", "-Ximporttime"]
    python.append(f"-Xpycache_prefix={ROOT / 'build/pycache'}")
    main = ROOT / "tools/skerry/__main__.py"
    result = execute([*python, main, "run", "-c", "true"], tmp_path)
    modules = set(re.findall(r"\| +([\w.]+)$", result.err, re.M))
    assert (result.status, "skerry.running.attendant" in modules) == (0, True)
    assert not modules & {"socket", "skerry.debugger", "skerry.tracing", "elftools"}


@pytest.mark.long
@pytest.mark.own_cores(reason="the race is the host's")
def test_a_run_ends_with_its_machine_while_gdb_is_attached(start):
    for _ in range(20):
        process = start("-c", "echo on; cat")
        with connect_as_gdb(process) as gdb:
            gdb.sendall(b"$vCont;c#a8")
            assert gdb.recv(1) == b"+"
            assert process.communicate(timeout=TIME_LIMIT) == (b"", b"")
            assert process.returncode == 0
            assert gdb.recv(100).startswith(b"$W00")


@pytest.mark.long
def test_a_crash_that_cannot_be_looked_at_does_not_hang_the_run(run, unruly, layouts):
    layouts.unlink()
    result = run("./unruly crash 2; echo $?", "--add", unruly)
    assert (result.status, result.out) == (0, "crashed\n0\n")
    assert result.err == (
        "skerry: the run goes on without backtraces, waits or GDB: "
        f"{layouts}: No such file or directory\n"
    )


@pytest.mark.long
def test_a_gdb_that_cannot_be_served_is_sent_away(start, layouts):
    process = start("-c", "echo on; cat")
    layouts.write_text("{}")
    with connect_as_gdb(process) as gdb:
        assert gdb.recv(1) == b""
    out, err = process.communicate(b"on again", TIME_LIMIT)
    assert (process.returncode, out) == (0, b"on again")
    assert re.fullmatch(rb"skerry: the run goes on without .*\n", err)


@pytest.mark.long
def test_a_timeout_says_why_it_cannot_tell_the_waits(run, layouts):
    # As after a rebuild with other structures
    layouts.write_text(layouts.read_text().replace('"touched"', '"renamed"'))
    result = run("sleep 1000", "--timeout", "3")
    cause = 'a structure lacks the member "touched"'
    assert result.status == 124
    assert result.err.splitlines() == [
        "skerry: timed out after 3 s",
        f"  The kernel's records cannot be read: {cause}",
    ]


@pytest.mark.long
def test_a_recorder_that_fails_says_so_in_one_line(run, layouts):
    layouts.unlink()
    result = run("echo on", "--trace", "trace")
    assert (result.status, result.out) == (125, "on\n")
    assert re.fullmatch(r"skerry: --trace and --stats end here: .*\n", result.err)


@pytest.mark.long
def test_a_program_cannot_feign_a_panic(run, unruly):
    assert run("./unruly panic", "--add", unruly).check() == ""


@pytest.mark.long
@pytest.mark.own_cores(reason="it is the launcher that is measured")
def test_crashes_do_not_make_the_launcher_grow(start, unruly):
    process = start("--add", unruly, "-c", "./unruly crash 100")
    early = memory_of(process.pid, "VmHWM")
    for _ in range(3):
        os.write(process.stdin.fileno(), b"\n")
        assert process.stdout.readline() == b"crashed\n"
    growth = memory_of(process.pid, "VmHWM") - early
    assert growth < 12 << 20  # a third of what all the looks have read


@pytest.mark.long
def test_no_name_steers_gdbs_terminal(skerry, unruly, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    script = ["continue", "info vpes", "info waits", "info caps 10", "info messages"]
    script += ["info derivation 999 in 10", "complete info caps "]
    result = skerry(
        "debug", "--add", unruly, "-c", "./unruly scribble", *batch_of(*script)
    )
    assert f"{ODD_NAME} (VPE 10) has no capability at selector 999." in result.err
    assert "info caps unruly\n" in result.out
    assert "\x1b" not in result.out + result.err
    assert "Python" not in result.err
