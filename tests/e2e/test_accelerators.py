# SPDX-License-Identifier: GPL-2.0-or-later
"""Stream accelerators in the shell: files, pipes, neighbours and time slices."""

import json
import random
from pathlib import Path

import pytest

from support.batch import outcomes
from support.commands import Run
from support.streams import ROT13, digest, noise
from support.sweeps import long, seeds, stream_timing
from support.terminal import CTRL_C, CTRL_D, OpenTerminal

ENDLESS = "rot13 </dev/zero"


@pytest.mark.parametrize("seed", seeds(1, 8))
def test_an_accelerator_takes_any_place_in_a_pipeline(
    run: Run, tmp_path: Path, seed: int | None
) -> None:
    data = noise(tmp_path, "data", 150_001)
    rotated = digest(data.translate(ROT13))
    cases = {
        "echo Hello | /accel/rot13": "Uryyb\n",
        "rot13 <data >out; sha256 <out": rotated,
        "rot13 <data | cat | sha256": rotated,
        "cat data | rot13 | rot13 | rot13 | sha256 | cat": rotated,
        "dd if=data bs=997 status=none | rot13 | sha256": rotated,
        "rot13 </dev/null | sha256": digest(b""),
        "echo a >log; echo b | rot13 >>log; cat log": "a\no\n",
        "echo a | rot13 >/dev/null | sha256": digest(b""),
        "echo a | rot13 | sha256 <data": digest(data),
        "rot13 no 2>&1 | rot13": "ebg13: ab: vg gnxrf ab bcgvbaf\n",
        f"{ENDLESS} | rot13 | head -c 5000 | wc -c": "5000\n",
    }
    options = ["--add", "data", *stream_timing(seed)]
    assert outcomes(run, cases, *options) == [(text, 0) for text in cases.values()]


def test_bad_input_gets_a_message_and_leaves_the_accelerators_free(
    run: Run, tmp_path: Path
) -> None:
    files = {
        "unknown": b"@=warp\n",
        "core": b"@=core\n",
        "request": b"@=spmv\n",
        "nameless": b"@= # rot13\nrot13\n",
        "huge": b"@=rot13\n" + b"#" * 9000,
        "optioned": b"@=rot13\n  speed=9\n",
    }
    (tmp_path / "bad").mkdir()
    for name, text in files.items():
        (tmp_path / "bad" / name).write_bytes(text)
        (tmp_path / "bad" / name).chmod(0o755)
    truncated = "fft: the last block is truncated: it has 100 of 8192 bytes\n"
    cases = {
        "bad/unknown": ("the board has no accelerator named 'warp'", 126),
        "bad/core": ("the board has no accelerator named 'core'", 126),
        "bad/request": ("'spmv' is a request accelerator", 126),
        "bad/nameless": ("its @= line names no accelerator", 126),
        "bad/huge": ("bad/huge: file too large", 126),
        "bad/optioned": ("optioned: speed=9: it takes no options", 1),
        f"rot13 x{'é' * 40}": (f"rot13: x{'é' * 23}...: it takes no options", 1),
        "rot13 ''": ("rot13: an option is empty", 2),
        f"rot13 {'x' * 4000}": ("rot13: argument list too long", 126),
        "rot13 </dev/urandom": ("only through a pipe", 126),
        "rot13 </home": ("rot13: cannot read: is a directory", 1),
        "rot13 <&-": ("rot13: cannot start: bad file descriptor", 126),
        "@paged rot13": ("rot13: cannot start on @paged: it needs a PE of 'rot", 126),
        "@fft rot13": ("rot13: cannot start on @fft: it needs a PE of 'rot13'", 126),
        "@rot13 cat": ("@rot13: such a PE runs no programs", 126),
        f"{ENDLESS} >full": ("rot13: cannot write: no space left on device", 1),
        "rm full; head -c 8292 /dev/zero >cut; fft <cut >out": (truncated, 1),
        "wc -c <out": ("8192\n", 0),
        "fft <cut | ifft | sha256": (truncated, 1),
        "rot13 <missing | sha256": ("missing: no such file", 1),
        "rot13 <cut | bad/unknown": ("named 'warp'", 126),
        "rot13 <cut | bad/optioned": ("speed=9", 1),
        "lspe | grep -E ' (stream|request) ' | grep -vc '(free)'": ("0\n", 1),
    }
    found = outcomes(run, cases, "--add", "bad", "--set", "files.home=1MiB")
    for (line, (message, status)), (text, actual) in zip(
        cases.items(), found, strict=True
    ):
        assert (message in text, text.count("\n"), actual) == (True, 1, status), (
            line[:60],
            text,
        )


def test_a_description_file_works_however_it_was_saved(
    run: Run, tmp_path: Path
) -> None:
    clean = "@=mul # a comment\n\n# filter=none\n\tfilter=blur\n"
    texts = [clean, clean.replace("\n", "\r\n"), "\ufeff" + clean, clean.rstrip()]
    (tmp_path / "é d").mkdir()
    for number, text in enumerate(texts):
        (tmp_path / f"é d/ü {number}").write_bytes(text.encode())
        (tmp_path / f"é d/ü {number}").chmod(0o755)
    (tmp_path / "ones").write_bytes(b"\0\0\x80\x3f" * 2048)
    commands = ["cat", "mul filter=blur", *(f"'é d/ü {n}'" for n in range(len(texts)))]
    line = "; ".join(f"{command} <ones | sha256" for command in commands)
    before, *after = run(line, "--add", "é d", "--add", "ones").check().split()
    assert after == [after[0]] * 5
    assert before != after[0]


@pytest.mark.parametrize("seed", seeds(2, 9))
def test_four_chains_on_one_set_give_what_they_give_alone(
    run: Run, tmp_path: Path, seed: int | None
) -> None:
    chains = []
    for number, name in enumerate(["blur", "edges", "sharpen", "gaussian"]):
        rng = random.Random(number)
        floats = b"".join(
            b"\0\0" + bytes([rng.randrange(256), 0x41]) for _ in range(2048)
        )
        (tmp_path / f"in{number}").write_bytes(floats * (20 + number))
        chains.append(f"fft <in{number} | mul filter={name} | ifft | rot13 | sha256")
    alone = "; ".join(chains)
    together = " ".join(f"{chain} >out{n} &" for n, chain in enumerate(chains))
    adds = [f"--add=in{number}" for number in range(4)]
    line = f"{alone}; {together} wait; cat out0 out1 out2 out3"
    slow = ["--set=pe.fft.cost=200us", "--stats=stats.json"]
    digests = run(line, *adds, *slow, *stream_timing(seed)).check().split()
    assert digests[:4] == digests[4:]
    assert len(set(digests)) == 4
    if seed is not None:
        vpes = json.loads((tmp_path / "stats.json").read_text())["run"]["vpes"]
        assert all(
            v["switches"] > 2 for v in [v for v in vpes if v["name"] == "fft"][4:]
        )


@pytest.mark.long
def test_a_chain_is_a_gang(run: Run, programs: Path) -> None:
    chains = [
        "fft | mul | ifft",
        "fft | mul | cat | ifft | sha256",
        "rot13 | sha256 | rot13 | fft",  # the board has only one rot13
    ]
    line = "".join(f"sleep 1000 | {chain} & " for chain in chains) + "./gangs"
    gangs: dict[str, list[str]] = {}
    for row in run(line, f"--add={programs}/gangs").check().splitlines():
        gang, name = row.split()
        gangs.setdefault(gang, []).append(name)
    assert [*gangs.values()] == [
        ["fft", "mul", "ifft"],
        ["fft", "mul"],
        ["ifft", "sha256"],
        ["rot13", "sha256"],
        ["rot13", "fft"],
    ]


@pytest.mark.parametrize("seed", seeds(None, 4))
def test_a_short_job_passes_an_endless_one(run: Run, seed: int | None) -> None:
    line = f"{ENDLESS} | sha256 & {ENDLESS} >/dev/null & echo a | rot13 | sha256"
    assert run(line, *stream_timing(seed)).check() == digest(b"n\n")


@pytest.mark.parametrize("seed", seeds(0, 6))
def test_a_chain_ends_when_a_member_dies(run: Run, seed: int | None) -> None:
    last = 8  # the shell's id; those of the stages follow it
    lines, expected = [], []
    for victim, statuses in enumerate(["143 1 1", "141 143 1", "141 141 143"]):
        ids = [last + 2 + stage for stage in range(3)]
        last = ids[-1] + 1
        waits = "; ".join(f"wait {each}; s{n}=$?" for n, each in enumerate(ids))
        lines.append(
            f"cat /dev/zero | fft | ifft | sha256 & sleep 0.002; kill {ids[victim]}\n"
            f"{waits}; echo $! $s0 $s1 $s2"
        )
        expected.append(f"{ids[-1]} {statuses}")
    assert run("\n".join(lines), *stream_timing(seed)).check().splitlines() == expected


@pytest.mark.parametrize("seed", [0, long(4)])
@pytest.mark.parametrize("victim", [11, long(10), long(12)])
def test_a_chain_that_waits_for_input_ends_too(
    run: Run, victim: int, seed: int
) -> None:
    count = "sleep 1; ps | grep -c ' stream  *running '"
    line = f"sleep 1000 | fft | ifft | sha256 & {count}; kill {victim}; {count}"
    assert run(line, *stream_timing(seed)).out.split() == ["3", "0"]


@pytest.mark.long
@pytest.mark.parametrize("seed", range(3))
def test_no_stage_takes_the_kill_of_its_job_for_the_end_of_its_input(
    run: Run, seed: int
) -> None:
    jobs = [f"{ENDLESS} | sha256", "sleep 9 | sha256", "sleep 9 | rot13 | sha256"]
    lines = [f"{job} & sleep 0.01; kill %1; wait %1" for job in jobs]
    assert outcomes(run, lines, *stream_timing(seed)) == [("", 143)] * len(jobs)


def test_appenders_lose_nothing(run: Run, tmp_path: Path) -> None:
    (tmp_path / "a").write_bytes(b"a" * 700_000)
    line = "rot13 <a >>log & rot13 <a | rot13 >>log & echo x >>log; wait"
    options = ["--add=a", "--get=log", "--seed=1", "--set=pe.rot13.cost=50us"]
    run(line, *options).check()
    assert sorted((tmp_path / "log").read_bytes()) == sorted(b"an" * 700_000 + b"x\n")


@pytest.mark.long
@pytest.mark.parametrize(("writers", "size"), [(4, 200_000), (20, 30_000)])
def test_writers_leave_each_other_room_on_a_small_volume(
    run: Run, writers: int, size: int
) -> None:
    jobs = "".join(f"rot13 </tmp/in >out{n} & " for n in range(writers))
    line = f"head -c {size} /dev/zero >/tmp/in; {jobs} wait; cat out* | wc -c"
    options = ["--set=files.home=1MiB", "--seed=1", "--set=pe.rot13.cost=1ms"]
    result = run(line, *options)
    assert (result.out, result.err) == (f"{writers * size}\n", "")


def test_a_chain_answers_each_typed_line(terminal: OpenTerminal) -> None:
    shell = terminal("run")
    shell.expect()
    shell.send("rot13 | rot13 | rot13\rabc\r")
    shell.expect("nop\r\n")
    shell.send("def\r")
    shell.expect("qrs\r\n")
    shell.send(CTRL_C)
    shell.expect()
    shell.send("echo status $?; sha256\r")
    shell.expect("status 130\r\n")
    shell.send(CTRL_D)
    shell.expect(digest(b"").strip())
