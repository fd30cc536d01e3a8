# SPDX-License-Identifier: GPL-2.0-or-later
"""A kill or a full host disk, in the middle of a save, loses nothing saved before."""

import contextlib
import os
import select
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support.commands import TIME_LIMIT, Launcher, Result, Run, execute
from support.processes import only_child_of, state_of
from support.sweeps import long

MIB = 1 << 20
BULK_SIZE = 8 * MIB

# Each round overwrites one of two files in place, and then says so in `round`.
SAVER = """
n=$(cat round)
while :; do
    n=$((n + 1))
    dd if=bulk of=copy$((n % 2)) bs=1M skip=$((n % 8)) count=1 conv=notrunc status=none
    echo $n > round
    sync
    echo $n
done
"""


def kill_in_a_save(
    command: list[str | Path], directory: Path, victims: str, progress: float
) -> tuple[int, bool]:
    """Returns the last round that was saved for certain, and if a draft was hit.

    QEMU is stopped first, so the draft is seen as the kill finds it.
    """
    draft = directory / ".a.disk.saving"
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, cwd=directory
    ) as launcher:
        assert launcher.stdout
        rounds = [launcher.stdout.readline()]
        qemu = only_child_of(launcher.pid)
        size = (directory / "a.disk").stat().st_size
        with open(os.pidfd_open(qemu)) as qemu_end:
            try:
                stop_at(qemu, draft, int(size * min(progress, 1)), progress > 1)
                was_saving = draft.exists()
            finally:
                if victims != "QEMU":
                    launcher.kill()
                    launcher.wait()
                os.kill(
                    qemu, signal.SIGCONT if victims == "launcher" else signal.SIGKILL
                )
            assert select.select([qemu_end], [], [], TIME_LIMIT)[0]
        rounds += launcher.stdout.readlines()
    return int([line for line in rounds if line.endswith(b"\n")][-1]), was_saving


def size_of(draft: Path) -> int:
    with contextlib.suppress(FileNotFoundError):
        return draft.stat().st_size
    return -1


def stop_at(qemu: int, draft: Path, size: int, after_rename: bool) -> None:
    """Stops it once a draft has that size, or else just after that has been renamed."""
    process = Path(f"/proc/{qemu}")
    while True:
        while size_of(draft) < size:
            assert process.exists()
        while after_rename and size_of(draft) >= size:
            assert process.exists()
        os.kill(qemu, signal.SIGSTOP)
        while state_of(qemu) != "T":
            os.sched_yield()
        if after_rename or size_of(draft) >= size:
            return
        os.kill(qemu, signal.SIGCONT)


@pytest.mark.parametrize(
    "kills", [pytest.param(3, marks=pytest.mark.thorough), long(120)]
)
def test_kills_during_saves_lose_nothing_that_was_saved(
    launcher: Launcher,
    run: Run,
    image_tool: Path,
    tmp_path: Path,
    monkeypatch: pytest.MonkeyPatch,
    kills: int,
) -> None:
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    bulk = os.urandom(BULK_SIZE)
    (tmp_path / "bulk").write_bytes(bulk)
    (tmp_path / "saver").write_text(SAVER)
    line = "echo 1 > round; head -c 1048576 bulk > copy0; tail -c +1048577 bulk"
    line += " | head -c 1048576 > copy1"
    run(line, "--disk", "a.disk", "--add", "bulk", "--add", "saver").check()
    options = ["--disk", "a.disk", "--timeout", str(TIME_LIMIT), "-c", "sh saver"]
    hits: Counter[str] = Counter()

    for kill in range(kills):
        victims = ("launcher", "QEMU", "both")[kill % 3]
        # From an empty draft over a whole one to just after its rename
        progress = 1.1 * kill / kills
        saved, was_saving = kill_in_a_save(
            launcher("run", *options), tmp_path, victims, progress
        )
        assert was_saving or progress > 1
        hits[victims] += was_saving

        execute([image_tool, "extract", "a.disk", "/", "out"], tmp_path).check()
        found = int((tmp_path / "out/round").read_text())
        assert found in (saved, saved + 1)
        assert (tmp_path / "out/bulk").read_bytes() == bulk
        for number in (found - 1, found):
            copy = (tmp_path / f"out/copy{number % 2}").read_bytes()
            assert copy == bulk[number % 8 * MIB :][:MIB]

    print(f"kills that met a draft: {dict(hits)}")
    assert hits.total() >= min(kills, 100)
    assert run("cat round", "--disk", "a.disk").check() == f"{found}\n"
    assert not (tmp_path / ".a.disk.saving").exists()


# Each step prints its status, and whether the directory is as it was before.
FULL_DISK = r"""
exec 2>&1
cd small
"$@" run --disk a.disk --get old -c 'echo old > old' || exit
state() { ls -A; cat a.disk old | cksum; }
step() {
    before=$(state)
    (limit; "$@")
    echo "status $?" "$(test "$before" = "$(state)" && echo kept)"
}
large='head -c 6000000 /dev/urandom > old'
step "$@" run --disk a.disk -c "$large"
step "$@" run --disk a.disk --add ../large -c ''
step "$@" run --get old -c "$large"
step "$@" fs extract ../large.disk large old
fill
step "$@" fs new b.disk
step "$@" run --disk b.disk -c ''
"$@" fs extract a.disk old /dev/stdout
"""

LIMITS = {
    "No space left on device": """
        mount -t tmpfs -o size=2m small small || exit
        limit() { :; }
        fill() { cat /dev/zero > filler 2> /dev/null; }
    """,
    # In blocks of 512 bytes
    "File too large": """
        blocks=4096
        limit() { ulimit -f $blocks; }
        fill() { blocks=8; }
    """,
}


def in_own_mounts(script: str, directory: Path, *arguments: str | Path) -> Result:
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    return execute([*command, *arguments], directory)


@pytest.mark.thorough
@pytest.mark.parametrize("cause", LIMITS)
def test_a_full_host_disk_is_an_error_and_keeps_the_old_file(
    launcher: Launcher, image_tool: Path, tmp_path: Path, cause: str
) -> None:
    (tmp_path / "small").mkdir()
    (tmp_path / "large").write_bytes(b"x" * 6 * MIB)
    entries = ["file", "large", "large"]
    execute([image_tool, "build", "large.disk", *entries], tmp_path).check()
    script, skerry = LIMITS[cause] + FULL_DISK, launcher("fs")[0]

    if "mount" not in LIMITS[cause]:
        result = execute(["sh", "-c", script, "sh", skerry], tmp_path)
    elif in_own_mounts(LIMITS[cause], tmp_path).status == 0:
        result = in_own_mounts(script, tmp_path, skerry)
    else:
        pytest.skip("this host lets no test mount a file system")

    *steps, rest = result.check().split("status 125 kept\n")
    assert (len(steps), rest) == (6, "old\n"), result.out
    for step in steps:
        assert cause in step, result.out
