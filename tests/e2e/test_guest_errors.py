# SPDX-License-Identifier: GPL-2.0-or-later
"""QEMU's log: `-d guest_errors` and `-trace 'dtu_*'`."""

import re

import pytest

from support.commands import ROOT
from support.stages import SMALL_DRAM, with_stage

pytestmark = pytest.mark.thorough

LOG = ("--", "-d", "guest_errors,unimp", "-D", "log")

BUSY_DAY = """
    ls -l /bin | sort | wc; echo hi | rot13; seq 9999 > f; cat f f | sha256sum
    @spm echo a; sleep 5 & kill $!; wait; yes | head -1; ps; cat nothing
    sh -c 'echo x | cat'; echo done
"""


@pytest.mark.parametrize(
    "options",
    [[], ["--seed=3", "--cores=2"], ["--parallel", "--cores=3"], ["--board=spm"]],
    ids=" ".join,
)
def test_a_clean_run_logs_nothing(skerry, tmp_path, options):
    result = skerry("run", *options, "-c", BUSY_DAY, *LOG)
    assert result.out.endswith("done\n")
    assert (tmp_path / "log").read_text() == ""


@pytest.mark.parametrize("board", ["default", "spm"])
def test_a_misuse_of_the_dtu_names_the_pe(skerry, tmp_path, programs, board):
    options = ["--add", programs / "misuse", f"--board={board}"]
    options += ["--seed=0", "--trace=trace", "--trace-kind=command"]
    skerry("run", *options, "-c", "./misuse", *LOG).check()

    pe, vpe = re.search(
        r"pe(\d+) +command +misuse\((\d+)\): dtu.200 .* status=ERR_UNKNOWN_COMMAND",
        (tmp_path / "trace").read_text(),
    ).groups()
    expected = [
        r"\? \(opcode 200\) on endpoint 0: unknown DTU command",
        "SEND .* 64: no endpoint has this number",
        "SEND .* 1: not a send endpoint",
        "SEND .* 0: the message is larger than a slot",
        "READ .* 0: not a memory endpoint",
        "EXTERNAL .*: the DTU is not privileged",
        r"read from 0x\w+, the DTU's doorbell",
        "WRITE .*: the memory may not be written",
        "READ .*: outside the bounds of the memory",
    ]
    pattern = "".join(f"PE {pe}, VPE {vpe}: {line}\n" for line in expected)
    log = (tmp_path / "log").read_text()
    assert re.fullmatch(pattern, log), log


@pytest.mark.own_cores(reason="the program in ring 0 has a stage")
@pytest.mark.parametrize("kind", ["paged", "spm"])
def test_a_misuse_of_memory_names_the_pe(skerry, tmp_path, build_dir, kind):
    cases = "there_is_no_apic_smm_hypervisor_or_port page_tables_may_lie_anywhere"
    line = f"./escapes {cases} && ./vandal triple_fault"
    options = ["--seed=0", *with_stage(kind), *SMALL_DRAM]
    for name in ("escapes", "vandal"):
        options += ["--add", f"{build_dir}/tests/guest/hostile/{name}:{name}"]
    result = skerry("run", *options, "-c", line, *LOG)
    assert "a triple fault shut its core down" in result.err, result

    log = (tmp_path / "log").read_text()
    expected = [
        r"read from 0x\w+, where nothing is",
        r"write to 0x\w+, where nothing is",
    ]
    expected += ["triple fault"]
    if kind == "paged":
        expected += [r"access to DRAM at 0x\w+, which is not granted"]
    for line in expected:
        assert re.search(rf"^PE [1-9]\d*, VPE \d+: {line}$", log, re.M), line


def test_a_pattern_turns_on_every_trace_event(skerry, tmp_path):
    line = "sleep 9 & kill $!; wait"
    skerry("run", "-c", line, "--", "-trace", "dtu_*", "-D", "log").check()
    declared = re.findall(r"^\w+", (ROOT / "qemu-hw/trace-events").read_text(), re.M)
    logged = re.findall(r"^\w+", (tmp_path / "log").read_text(), re.M)
    assert set(logged) == set(declared)


def test_qemu_refuses_an_option_that_it_lacks(skerry):
    result = skerry("run", "-c", "true", "--", "-no-such-option")
    assert result.status == 125
    assert "-no-such-option: invalid option" in result.err
