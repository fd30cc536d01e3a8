# SPDX-License-Identifier: GPL-2.0-or-later
"""Many commands in one boot leave nothing behind, in the machine or in QEMU."""

import re
import subprocess

import pytest

from support.commands import TIME_LIMIT
from support.processes import memory_of, only_child_of
from support.sweeps import long

pytestmark = pytest.mark.own_cores(reason="a leak is the same on any number")

MIB = 1 << 20

# Of QEMU, from the first half of the commands to the second
MOST_GROWTH = 2 * MIB

# Sessions, and windows on its streams, are opened at their first use and kept.
FIRST_USE = ": | cat; echo; echo >&2"

# Each command, and its status. Together they leave the files as they were.
ROUND = [
    ("mkdir -p d/e /tmp/d", 0),
    ("seq 3000 > d/numbers", 0),
    ("cp d/numbers /tmp/d/copy", 0),
    ("sort -r d/numbers | tr 0-9 a-j | uniq >> d/e/letters", 0),
    ("rot13 < d/e/letters | rot13 | cmp - d/e/letters", 0),
    ("sha256 < d/numbers > /dev/null", 0),
    ("truncate -s 4096 d/signal", 0),
    ("offload fft1d d/signal -o d/spectrum", 0),
    ("ln -s ../numbers d/e/link", 0),
    ("mv d/e/letters d/numbers", 0),
    ("sh -c 'x=$(cat d/e/link); (exit 3) & wait $!'", 3),
    ("sh -c 'exec 3< d/signal; rm d/signal; kill -KILL $$'", 137),
    ("yes | head -n 1 > /dev/null", 0),
    ("sleep 999 < d/numbers &", 0),
    ("kill $!", 0),
    ("serve counter /examples/counter-server", 0),
    ("with counter /examples/counter-client 1 2 > /dev/null", 0),
    ("kill -KILL $!", 0),
    ("/examples/pipe-to-child > /dev/null", 0),
    ("@spm wc d/numbers > /dev/null", 0),
    ("ps > d/ps", 0),
    ("cat missing 2> /dev/null", 1),
    ("missing 2> /dev/null", 127),
    ("d/numbers 2> /dev/null", 126),
    ("rm -r d /tmp/d", 0),
]


class Shell:
    """One that reads its commands from a pipe, and ends after a time if it hangs."""

    def __init__(self, process):
        self._process = process

    def ask(self, commands, lines):
        self._process.stdin.write(commands)
        self._process.stdin.flush()
        return [self._process.stdout.readline().rstrip() for _ in range(lines)]

    def run_round(self):
        script = "".join(f"{command}\necho $?\n" for command, _ in ROUND)
        assert self.ask(script, len(ROUND)) == [str(status) for _, status in ROUND]


# QEMU grows until its translation cache is full, so few commands need a small one.
@pytest.mark.parametrize(
    ("commands", "options"),
    [
        pytest.param(
            800, ["--set=translation_cache=32MiB"], marks=pytest.mark.thorough
        ),
        long(10_000, []),
    ],
)
def test_commands_leave_nothing_behind(launcher, build_dir, commands, options):
    census = build_dir / "tests/guest/mixed/census"
    time_limit = TIME_LIMIT + commands // 5
    with subprocess.Popen(
        launcher("run", f"--add={census}:/bin/", f"--timeout={time_limit}", *options),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        shell = Shell(process)
        before = shell.ask(f"{FIRST_USE}\n@spm census save\n", 2)[1]
        sizes = []
        for _ in range(commands // len(ROUND)):
            shell.run_round()
            sizes.append(memory_of(only_child_of(process.pid), "VmRSS"))
        after = process.communicate("@spm census check\n")[0].rstrip()

    tenths = [f"{size / MIB:.1f}" for size in sizes[:: len(sizes) // 10]]
    print(before, after, f"QEMU's MiB: {' '.join(tenths)}", sep="\n")
    assert (process.returncode, after) == (0, before)
    half = len(sizes) // 2
    assert max(sizes[half:]) <= max(sizes[:half]) + MOST_GROWTH


@pytest.mark.thorough
def test_the_census_sees_what_is_left(run, build_dir):
    census = build_dir / "tests/guest/mixed/census"
    line = "@spm census save; seq 2000 > file; sleep 999 & @spm census check"
    result = run(line, f"--add={census}:/bin/", "--seed=0")
    assert result.status == 1
    before, after = (
        [int(count) for count in re.findall(r"=(\d+)", line)]
        for line in result.err.splitlines()[1:]
    )
    assert [old < new for old, new in zip(before, after, strict=True)] == [True] * 6
