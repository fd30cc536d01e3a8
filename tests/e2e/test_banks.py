# SPDX-License-Identifier: GPL-2.0-or-later
"""Register banks, as a user sees them. test_switching.py has them from inside."""

import re

import pytest

from skerry.bench.banks import bank_saving
from skerry.description.board import Board
from skerry.errors import SkerryError
from support.commands import BACKTRACE
from support.gdb_driver import functions

pytestmark = pytest.mark.own_cores(reason="banks are for VPEs that share a core")


def one_core(banks):
    return ["--cores=1", f"--set=pe.core.banks={banks}"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("pe.core.banks=1", "is 1, but a switch needs 2; give 0 for none"),
        ("pe.core.banks=9", "is 9, but must be from 0 to 8"),
        ("pe.rot13.banks=2", "unknown key"),
        ("kernel.banks=2", "unknown key"),
    ],
)
def test_a_board_is_told_which_banks_it_cannot_have(setting, message):
    with pytest.raises(SkerryError, match=f"banks: {message}"):
        Board("default", [setting])


@pytest.mark.thorough
def test_lspe_and_the_trace_show_spills(run, tmp_path):
    trace = tmp_path / "trace.txt"
    line = "sh -c 'exec echo abc' | cat; lspe -b"
    options = [*one_core(2), "--trace", trace, "--trace-kind=bank"]
    text, heading, row = map(str.split, run(line, *options).check().splitlines())
    assert (text, heading) == (["abc"], ["PE", "BANKS", "USED", "SPILLS"])
    assert row[:3] == ["1", "2", "2"]
    events = trace.read_text(encoding="utf-8")
    assert len(re.findall(r": spilled bank=[01]\n", events)) >= int(row[3]) > 0
    assert re.search(r"pe1 +bank +cat\(\d+\): filled bank=[01]\n", events)


@pytest.mark.thorough
def test_a_crash_has_its_backtrace_from_the_window(run, programs):
    result = run("./subject strlen", "--add", programs / "subject", *one_core(2))
    ((_, frames),) = BACKTRACE.findall(result.err)
    assert re.findall(r" in (\w+)", frames) == ["strlen", "main"]
    assert "a guess" not in frames


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("banks", "place"), [(8, r"1, bank \d"), (2, "-")], ids=["banked", "spilled"]
)
def test_gdb_reads_and_writes_the_registers_of_a_suspended_vpe(debug, banks, place):
    line = "./subject spin & sleep 0.01; ./twin work 1 0; wait"
    gdb = debug(line, *one_core(banks), "--seed=0")
    gdb("inferior " + gdb.inferior_of("twin"), "tbreak touch", "continue")
    listing = gdb("vpe subject", "info vpes")
    assert functions(gdb("backtrace")) == ["main"]
    assert re.search(rf"(?m)^\* .* paged +{place} +ready", listing)
    assert gdb.value("twice(4)") == "8"
    gdb("set var limit = 0")
    gdb.run_to_end()


@pytest.mark.thorough
def test_gdb_follows_the_window_out_of_the_helper(debug):
    gdb = debug("./subject work 64 0", *one_core(2), "--seed=0")
    gdb("inferior " + gdb.inferior_of("subject"), "tbreak work", "continue")
    gdb('tbreak vma_ask_pager if $_vpe("subject")', "continue")
    expected = ["<signal handler called>", "touch", "work", "main"]
    assert functions(gdb("backtrace"))[-4:] == expected

    gdb('tbreak sys_map if $_caller("pager")', "continue", "vpe subject")
    assert functions(gdb("backtrace")) == expected[1:]
    gdb("set var $r15 = 0x1234", "maintenance flush register-cache")
    assert gdb.value("/x $r15") == "0x1234"
    gdb.run_to_end()


@pytest.mark.thorough
def test_a_switch_takes_30_percent_fewer_instructions(build_dir):
    assert bank_saving(build_dir / "tests/bench") >= 30
