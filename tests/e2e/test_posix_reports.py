# SPDX-License-Identifier: GPL-2.0-or-later
"""What Skerry says without GDB of programs that fork, exec, and have threads."""

import json
import re

import pytest

from support.commands import BACKTRACE


def crashes(text):
    """The name of each VPE, and its functions in heir.c."""
    assert "guess" not in text
    assert "??" not in text
    return [
        (vpe.split()[0], re.findall(r"in (\w+) at \S*heir\.c:", frames))
        for vpe, frames in BACKTRACE.findall(text)
    ]


def test_a_grandchild_has_its_new_name_and_symbols(run, programs, tmp_path):
    line = "sh -c './heir survive; (./heir exec ./rival crash); echo $?'"
    options = [f"--add={programs / name}" for name in ("heir", "rival")]
    result = run(line, *options, "--trace=t", "--trace-kind=fault", "--stats=s")
    assert result.out == "survived\n139\n"
    assert crashes(result.err) == [("rival", ["crash", "crash_at_once", "main"])]

    trace = (tmp_path / "t").read_text()
    (number,) = re.findall(r" rival\((\d+)\): exception", trace)
    assert trace.count("exception") == 1
    names = dict.fromkeys(re.findall(rf" fault +(\w+)\({number}\)", trace))
    assert [name for name in names if name != "pager"] == ["sh", "heir", "rival"]
    vpes = json.loads((tmp_path / "s").read_bytes())["run"]["vpes"]
    counts = {v["name"]: v["exceptions"] for v in vpes if v["id"] == int(number)}
    assert counts == {"sh": 0, "heir": 0, "rival": 1}


@pytest.mark.long
@pytest.mark.parametrize("program", ["heir", "heir-musl", "heir-native"])
def test_a_backtrace_leads_out_of_a_child_a_handler_and_a_thread(
    run, programs, program
):
    scenes = ["crash-child", "crash-handler", "crash-thread"]
    line = "".join(f"./{program} {scene}; " for scene in scenes)
    result = run(line, "--add", programs / program)
    assert [functions for _, functions in crashes(result.err)] == [
        ["crash", "crash_in_child", "main"],
        ["crash", "crash_on_signal", "crash_in_handler", "main"],
        ["crash"],
    ]


@pytest.mark.long
def test_a_hang_explains_the_waits_of_linux_programs(debug):
    scenes = ["deadlock", "lock", "flock", "poll", "reads", "vfork"]
    line = "".join(f"cp heir {each}; ./{each} {each} & " for each in scenes)
    gdb = debug(f"{line} sleep 1; ./heir print", "--seed=1")
    waits = gdb("break print_estate", "continue", "info waits")
    text = re.sub(
        r" \(VPE \d+\)|(?<=at )0x\w+|(?<=thread )\d+|(?<=pipe )\d+", "", waits
    )
    futex = "      the futex at , in thread \n"
    pipe = "      data in pipe , which poll can write\n"
    own = "      data in pipe , which only it can write itself\n"
    for expected in [
        f"* reads waits for one of:\n{own * 3}",
        f"* deadlock waits for one of:\n{futex}{futex}",
        "Deadlock: deadlock -> deadlock\n",
        "* lock waits for its child lock to end\n",
        "* lock waits for a lock on a file, held by lock\n",
        "Deadlock: lock -> lock -> lock\n",
        "* flock waits for its child flock to end\n",
        "* flock waits for a lock on a file, held by flock\n",
        "Deadlock: flock -> flock -> flock\n",
        f"  poll waits for one of:\n{pipe}{pipe}",
        "  poll waits for a signal\n",
        "  vfork waits for its child vfork to execute a program or end\n",
        "  vfork waits for a signal\n",
    ]:
        assert expected in text
