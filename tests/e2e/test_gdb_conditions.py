# SPDX-License-Identifier: GPL-2.0-or-later
"""The replaced `break`, `tbreak` and `condition`, beside those of a plain GDB."""

import re

import pytest

from support.gdb_driver import Gdb, functions, line_of

pytestmark = [
    pytest.mark.long,
    pytest.mark.own_cores(reason="GDB reads its commands alike on any number"),
]

FORMS = [
    *("break accrue", "b subject.c:accrue", "tbreak twice", "print $bpnum"),
    *("break -function accrue", "break -source subject.c -line 30", "break 'accrue'"),
    *(
        "break accrue if n == 2",
        "break accrue if (n == 2)",
        "break -function accrue if n",
    ),
    *("tbreak count if counter", "break *accrue if $rdi", "break 31 if n"),
    *(
        "break accrue if nothing",
        "break accrue if",
        "break accrue if n ==",
        "break accrue junk",
    ),
    *(
        "break accrue thread 99",
        "break accrue thread x",
        "break -bogus",
        "break *nothing",
    ),
    *("break accrue if 'c' == n", 'break accrue if $_streq(" thread 1", " if ")'),
    *("condition 1 n > 1", "condition $bpnum", "cond 2 counter", "condition 1 nothing"),
    *("condition", "condition 99 n", "condition x", "condition -force 4 n"),
    *("set breakpoint pending off", "break nothing", "break nowhere.c:1"),
    *("set breakpoint pending on", "break nothing", "condition $bpnum m"),
    *("print $bpnum", "info breakpoints", "help tbreak", "complete break twic"),
]


def test_break_and_condition_answer_as_those_of_plain_gdb(debug, programs, tmp_path):
    def answers(gdb):
        gdb("list accrue")
        found = {}
        for at, command in enumerate(FORMS):
            text = re.sub(r" inf \d+|Note: .*\n|^tbreak, .*\n", "", gdb(command))
            found[at, command] = re.sub(r"\s+", " ", text).strip()
        return found

    ours = debug("./subject")
    ours("inferior " + ours.inferior_of("subject"))
    plain = Gdb(["gdb", "-q", programs / "subject"], tmp_path, separator=[])
    try:
        expected = answers(plain)
    finally:
        plain.close()
    found = answers(ours)
    assert found == expected

    ours("delete", "tbreak twice", "continue", "up")
    assert f"{ours.value('/x $pc')}: file" in ours("break")
    assert f"line {line_of('INCREMENT').split(':')[1]}." in ours("tbreak +1")


def test_a_condition_is_read_in_the_program_of_each_location(debug):
    gdb = debug("./family; ./twin; ./subject-pie x; ./subject x y")
    assert 'No symbol "nothing"' in gdb("break main if nothing")
    assert "locations" in gdb("break main if argc == 3 && counter == 5")
    gdb("hbreak accrue -force-condition if counter == 1004")
    gdb("break twice -force-condition if nothing")
    gdb("continue")
    assert (gdb.vpe().split()[0], gdb.value("n")) == ("twin", "2")

    # The selected twin has these names too, at other addresses.
    gdb("hbreak count if limit == 5 && counter == 5", "continue")
    assert gdb.vpe().startswith("subject-pie ")
    thread = gdb.value("$_inferior") + "." + gdb.value("$_thread")
    gdb("delete 4", "up", f"break accrue if n == 4 thread {thread}")
    assert functions(gdb("frame")) == ["main"]
    assert "accrue (n=4)" in gdb("continue")
    assert "main (argc=3" in gdb("continue")
    gdb.run_to_end()
