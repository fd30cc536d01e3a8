# SPDX-License-Identifier: GPL-2.0-or-later
"""The board under QEMU: isolation, seeds, the host port and the plain command."""

import hashlib
import os
import random
import re
import shlex
import subprocess
import time

import pytest

from support.commands import PROGRAM_SOURCES, TIME_LIMIT, execute
from support.guest import run_guest_tests

# Shows the order of the stages, the clocks and the random numbers.
RACE = "cat | sha256sum & date +%s & od -N8 -x /dev/urandom; time wait"

HOSTILE = "a VPE that wrecks its helper is ended if others want its core"

# A hostile core visits every frame, so there are few.
FEW_FRAMES = [
    *("--set=dram=512MiB", "--set=pe.core.memory=12MiB"),
    *("--set=files.home=8MiB", "--set=files.root=16MiB"),
]


@pytest.fixture
def command(skerry):
    def plain(line, *options):
        printed = skerry("run", "--print-command", *options, "-c", line)
        return shlex.split(printed.check())

    return plain


def without(command, word):
    """The command, less the option whose value has the word in it."""
    at = next(i for i, value in enumerate(command) if i > 0 and word in value)
    return command[: at - 1] + command[at + 1 :]


@pytest.mark.parametrize("options", [[], ["--seed", "3"]], ids=str)
@pytest.mark.own_cores(reason=HOSTILE)
def test_ring_0_of_a_user_core_reaches_nothing(run, build_dir, options):
    run_guest_tests(run, build_dir, "isolation", "--board", "spm", *options)


@pytest.mark.parametrize(
    "options",
    [
        [],
        *(["--seed", n] for n in "123"),
        pytest.param(["--parallel"], marks=pytest.mark.thorough),
    ],
    ids=str,
)
@pytest.mark.own_cores(reason=HOSTILE)
def test_a_paged_core_is_held_to_its_grants(run, build_dir, options):
    run_guest_tests(run, build_dir, "protection", *FEW_FRAMES, *options)


@pytest.mark.long
@pytest.mark.parametrize("options", [[], *(["--seed", n] for n in "123")], ids=str)
def test_grants_and_remote_faults_hold_on_any_number_of_cores(run, build_dir, options):
    cases = [
        "ring_0_maps_all_dram_and_gets_only_its_own",
        "more_transfers_fault_at_once_than_there_are_slots",
        "a_remote_read_faults_in_an_untouched_page",
    ]
    add = ["--add", build_dir / "tests/guest/protection"]
    output = run(f"./protection {' '.join(cases)}", *add, *FEW_FRAMES, *options).check()
    assert re.findall(r"(?m)^ok (\w+)$", output) == cases


@pytest.mark.own_cores(reason="it follows packets between VPEs on cores of their own")
def test_a_remote_read_that_faults_goes_as_in_the_thesis(command, build_dir, tmp_path):
    """Section 5.10, less steps 7 to 10: the kernel writes to the DRAM."""
    program = build_dir / "tests/guest/protection"
    line = "./protection a_remote_read_faults_in_an_untouched_page; lspe"
    plain = command(line, "--seed", "0", "--add", f"{program}:protection")
    output, trace = trace_of(plain, tmp_path, [b""])
    reader, target = map(int, re.search(rb"PE (\d+) reads PE (\d+)", output).groups())
    pager = int(re.search(rb"(?m)^ *(\d+) .* pager$", output)[1])
    dram = len(re.findall(rb"(?m)^ *\d+  ", output))
    kernel = 0

    def packet(source, sink, kind, rest=""):
        return f"dtu_packet element {source} to {sink}: {kind}, {rest}"

    steps = [
        f"dtu_interrupt element {target}:",  # 2; a packet is traced once served
        packet(reader, target, "read", "1237 bytes: the command is still in"),  # 1
        packet(target, pager, "message"),  # 3, 4
        packet(pager, kernel, "message"),  # 5, 6
        packet(kernel, dram, "write"),
        packet(kernel, pager, "reply"),
        packet(pager, target, "reply"),
        packet(target, reader, "resume"),  # 11
        packet(reader, target, "read", "1237 bytes: success"),  # 12
        f"dtu_completed element {reader}, set 0: READ on endpoint",  # 13
    ]
    events = trace.decode().splitlines()
    marks = [at for at, event in enumerate(events) if " 1237 bytes" in event]
    assert len(marks) == 2
    during = events[marks[0] - 1 : marks[1] + 2]
    remaining = iter(during)
    for step in steps:
        assert any(step in event for event in remaining), step
    assert not any(f"element {kernel} to {target}:" in event for event in during)


@pytest.mark.needs_groups(reason="it uses both kinds of core")
def test_a_store_across_pages_drops_the_code_in_both(run, tmp_path):
    source = PROGRAM_SOURCES / "self_modifying.c"
    execute(["musl-gcc", "-static", "-O1", source, "-o", "smc"], tmp_path).check()
    assert run("./smc; @spm ./smc", "--add", "smc").check() == "0 stale\n" * 2


@pytest.mark.thorough
@pytest.mark.needs_groups(reason="it needs a paged core")
def test_strings_and_jumps_work_as_on_the_host(run, tmp_path):
    source = PROGRAM_SOURCES / "translator.c"
    execute(["musl-gcc", "-static", "-O1", source, "-o", "code"], tmp_path).check()
    execute(["./code"], tmp_path).check()
    run("./code", "--add", "code").check()


def trace_of(command, directory, pieces):
    """Run with input that comes in those pieces; return output and trace."""
    log = directory / "trace"
    with subprocess.Popen(
        [*command, "-trace", "dtu_*", "-D", log],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as qemu:
        for piece in pieces[:-1]:
            os.write(qemu.stdin.fileno(), piece)
            time.sleep(0.05)
        output = qemu.communicate(pieces[-1], TIME_LIMIT)[0]
    assert qemu.returncode == 0, output
    return output, log.read_bytes()


def test_a_seed_repeats_every_packet_however_the_input_comes(command, tmp_path):
    line = "sha256sum; " + RACE
    data = random.Random(1).randbytes(10000)
    seeded = command(line, "--seed", "7")

    output, trace = trace_of(seeded, tmp_path, [data])
    pieces = [data[:1], data[1:100], data[100:5000], data[5000:9000], data[9000:]]
    assert hashlib.sha256(data).hexdigest().encode() in output
    assert trace.count(b"dtu_packet") > 1000
    assert trace_of(seeded, tmp_path, pieces) == (output, trace)

    other = trace_of(command(line, "--seed", "8"), tmp_path, [data])
    assert other[0] != output
    assert other[1] != trace


def test_a_seeded_machine_skips_the_time_that_it_sleeps(run):
    before, after = (
        run("date +%s; sleep 86400; date +%s", "--seed", "0").check().split()
    )
    assert int(after) - int(before) in (86400, 86401)


def test_a_sleep_of_centuries_does_not_stop_the_seeded_clock(run):
    line = "sleep 9223372035 & sleep 1; sleep 2; kill $!; echo on time"
    assert run(line, "--seed", "3").check() == "on time\n"


def test_a_slow_reader_holds_the_writer_back_and_loses_nothing(launcher):
    line = "dd if=/dev/zero bs=64k count=16; echo done >&2"
    with subprocess.Popen(
        launcher("run", "-c", line), stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        first = os.read(process.stdout.fileno(), 1)
        time.sleep(0.1)
        assert process.poll() is None
        rest, errors = process.communicate(timeout=TIME_LIMIT)
    assert first + rest == bytes(1 << 20)
    assert errors.endswith(b"done\n")


def test_a_panic_says_why_and_is_125(command, tmp_path):
    result = execute(without(command("true"), "name=init"), tmp_path)
    assert (result.status, result.out) == (125, "")
    assert result.err == "skerry: kernel panic: there is no boot module named init\n"


@pytest.mark.no_seed(reason="one mistake is a seed without the clock that goes with it")
def test_a_wrong_plain_command_names_the_cause(command, tmp_path):
    plain = command("true")
    (tmp_path / "text").write_text("no kernel")
    cases = [
        (
            ["-device", "skerry-pes,name=x,kind=arm"],
            "kind must be 'spm', 'paged', 'stream', 'request' or 'stack'",
        ),
        (["-device", "skerry-pes,name=x,kind=spm,endpoints=65"], "from 8 to 64"),
        (["-device", "skerry-host-port"], "only one host port"),
        (["-device", "skerry-module,name=x,file=text,size=1T"], "of DRAM are left"),
        (["-M", "seed=1"], "-icount shift=0 go together"),
        (["-kernel", "text"], "not an executable"),
    ]
    for options, cause in cases:
        result = execute([*plain, *options], tmp_path)
        assert result.status == 1, options
        assert cause in result.err
