# SPDX-License-Identifier: GPL-2.0-or-later
"""A snapshot has all of the state: a pipeline goes on from any point as it would have.

With a seed, the least thing that is missing changes the order and the times of all
that follows, and so the trace and the memory in the next snapshot.
"""

import fcntl
import json
import shlex
import socket
import subprocess
import termios
import zipfile

import pytest

from support.commands import TIME_LIMIT, eventually, execute
from support.gdb_driver import Gdb
from support.machines import is_long
from support.sweeps import long

pytestmark = [
    pytest.mark.thorough,
    pytest.mark.own_cores(reason="a snapshot has its own board"),
]

ACCELERATED = (
    "/stack/upper <in | rot13 | fft | mul filter=blur | ifft | sha256 >/tmp/a &"
    " offload fft1d in -o /tmp/b & /examples/producer-consumer >/tmp/c; wait"
)
PLAIN = (
    "tr a-z A-Z <in | sort | md5sum >/tmp/a & /examples/producer-consumer >/tmp/b; wait"
)
ENDING = "head -c 8 /dev/urandom | md5sum /tmp/? -"


BANKS = ["--cores=2", "--set=pe.core.banks=3"]
SCRATCHPADS = ["--board=spm", "--cores=2"]
MACHINES = [
    pytest.param(ACCELERATED, ["--seed=1", "--cores=1"], id="one-core"),
    pytest.param(ACCELERATED, ["--seed=2", *BANKS], id="banks"),
    pytest.param(PLAIN, ["--seed=3", *SCRATCHPADS], id="scratchpads"),
    long(ACCELERATED, ["--seed=0", "--cores=3"], id="no-noise"),
    long(ACCELERATED, ["--seed=4"], id="all-cores"),
    long(ACCELERATED, ["--seed=5", "--cores=2", "--set=kernel.slice=20us"], id="short"),
    long(PLAIN, ["--seed=6", *SCRATCHPADS, "--set=pe.core.banks=2"], id="spm-banks"),
]
TRACED = ["--trace-kind=switch,bank,transfer,semaphore"]


@pytest.fixture(autouse=True)
def signal(tmp_path):
    (tmp_path / "in").write_bytes(b"the quick fox 0\n" * 8192)


def save_at_stops(command, directory, points):
    """Before the boot, and at system calls once the last accelerator is there."""
    (directory / "points").mkdir()
    gdb = Gdb(command, directory)
    try:
        assert "Saved" in gdb("snapshot points")
        gdb('tbreak dtu_note_vpe if $_streq(info->name, "sha256")', "continue")
        gdb("break call_serve", "continue")
        for _ in range(points):
            assert "Breakpoint" in gdb("continue 12")
            assert "sha256" in gdb("info vpes")
            assert "Saved" in gdb("snapshot points")
        gdb("delete")
        output = gdb.run_to_end()
        gdb.finish()
        return output
    finally:
        gdb.close()


def stream_of(snapshot):
    """The count of instructions, the random numbers, the slice and the DRAM.

    Before those come two counts of the host's time. After them come the cores, with
    scratch values of TCG that depend on where its blocks have begun.
    """
    with zipfile.ZipFile(snapshot) as archive:
        stream = archive.read("machine")
    return stream[stream.index(b"timer/icount") : stream.index(b"skerry-contexts")]


def first_difference(one, other):
    if one == other:
        return None
    at = next(
        i for i, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]
    )
    return at, one[max(0, at - 40) : at + 20], other[at : at + 20]


@pytest.mark.parametrize(("work", "options"), MACHINES)
def test_a_seeded_run_is_the_same_from_each_point(run, skerry, tmp_path, work, options):
    naps = [0.002, 0.001, 0, 0.0005, 0] if is_long() else [0.002, 0.001]
    points = "".join(f"sleep {nap}; snapshot; " for nap in naps)
    (tmp_path / "job").write_text(f"time {work}")
    (tmp_path / "all").mkdir()
    line = f"shell job 2>/tmp/d & {points} wait; {ENDING}"
    adds = ["--add=in", "--add=job"]
    whole = run(line, *options, *adds, "--snapshot=all", "--trace=all/t", *TRACED)
    assert (whole.status, whole.err.count("\n")) == (0, len(naps)), whole.err
    events = (tmp_path / "all/t").read_text()

    for number in range(1, len(naps) + 1):
        (later := tmp_path / str(number)).mkdir()
        source = f"--resume=all/{number}.snapshot"
        resumed = skerry(
            "run", source, f"--snapshot={later}", f"--trace={later}/t", *TRACED
        )
        assert (resumed.status, resumed.out) == (0, whole.out)
        lines = (later / "t").read_text().splitlines()
        start = lines[0].split()[0]
        rest = [line for line in lines if not line.startswith(start)]
        assert rest == events.splitlines()[-len(rest) :]
        assert number > 1 or any("sort" in line or "sha256" in line for line in rest)
        if number < len(naps):
            ours = stream_of(later / "1.snapshot")
            theirs = stream_of(tmp_path / f"all/{number + 1}.snapshot")
            assert not first_difference(ours, theirs)


@pytest.mark.parametrize(
    "options",
    [
        ["--seed=7", "--cores=2"],
        long(["--cores=2"]),
        ["--cores=3", "--parallel"],
        long(BANKS),
    ],
    ids=" ".join,
)
def test_gdb_saves_in_the_middle_of_the_kernel(launcher, skerry, tmp_path, options):
    points = 5 if is_long() else 1
    line = f"{ACCELERATED}; md5sum /tmp/?"
    if "--seed=7" in options:
        line += f"; time {ENDING}"
    command = launcher("debug", *options, "--add=in", "-c", line)
    output = save_at_stops(command, tmp_path, points)
    for number in range(1, points + 2):
        resumed = skerry("run", f"--resume=points/{number}.snapshot")
        assert resumed.status == 0
        assert "/tmp/c" in resumed.out
        assert resumed.out in output
        assert resumed.err in output


def wait_until_taken(pipe):
    eventually(lambda: not any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4))))


def test_qemu_migrates_a_machine_that_waits_for_input(skerry, tmp_path):
    printed = skerry(
        "run", "--print-command", "--seed=1", "-c", "echo waits; cat | rot13"
    )
    command = shlex.split(printed.check())
    ours, theirs = socket.socketpair()
    ours.settimeout(TIME_LIMIT)
    monitor = [
        "-chardev",
        f"socket,id=m,fd={theirs.fileno()}",
        "-mon",
        "m,mode=control",
    ]
    with (
        ours.makefile("rw") as qmp,
        subprocess.Popen(
            command + monitor,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[theirs.fileno()],
            cwd=tmp_path,
        ) as qemu,
    ):

        def ask(name, **arguments):
            print(
                json.dumps({"execute": name, "arguments": arguments}),
                file=qmp,
                flush=True,
            )
            return next(
                each["return"]
                for each in map(json.loads, qmp)
                if {"return", "error"} & set(each)
            )

        try:
            theirs.close()
            qemu.stdin.write(b"Ury")
            qemu.stdin.flush()
            assert qemu.stdout.readline() == b"waits\n"
            wait_until_taken(qemu.stdin)
            ask("qmp_capabilities")
            events = [{"capability": "events", "state": True}]
            ask("migrate-set-capabilities", capabilities=events)
            ask("migrate", uri="file:stream")
            ends = (json.loads(each).get("data", {}).get("status") for each in qmp)
            assert (
                next(end for end in ends if end in ("completed", "failed"))
                == "completed"
            )
        finally:
            qemu.kill()

    incoming = ["-incoming", "file:stream"]
    assert execute(command + incoming, tmp_path, b"yb\n").check() == "Hello\n"
    other = [word.replace("count=25", "count=24") for word in command]
    refused = execute(other + incoming, tmp_path)
    assert refused.status != 0
    assert "the saved machine has PE 25 (core, paged" in refused.err
