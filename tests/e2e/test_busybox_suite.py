# SPDX-License-Identifier: GPL-2.0-or-later
"""An outside judge: BusyBox's own tests, on the host and in the guest.

    ./skerry test --long busybox_suite
    SKERRY_APPLETS='awk ash-signals' ./skerry test --long busybox_suite

The logs and the figures are kept in build/logs/busybox-*.
"""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from skerry.paths import BUSYBOX, LOGS
from support.busybox_suites import Applets, Shell, Verdicts
from support.commands import ROOT, Launcher, execute
from support.machines import Machine

REQUIRED_SHARE = 0.95
BOOTS = 4
SECONDS_FOR_A_BOOT = 1200

# The host's verdicts do not depend on the guest's machine.
hosts_verdicts: dict[tuple[str, ...], Verdicts] = {}


class Judge:
    """Runs parts of the suite that lies in `directory`/tree, each time on a copy."""

    def __init__(self, suite: Applets | Shell, directory: Path, logs: Path) -> None:
        self.suite, self.directory, self.logs = suite, directory, logs

    def _verdicts(self, name: str, command: list, directory: Path) -> Verdicts:
        result = execute(command, directory, time_limit=SECONDS_FOR_A_BOOT)
        (self.logs / f"{name}.log").write_bytes(result.stdout + result.stderr)
        assert result.status in (0, 1), f"{result.out[-2000:]}\n{result.err}"
        return self.suite.verdicts(result.out)

    def on_host(self, parts: list[str]) -> Verdicts:
        if tuple(parts) not in hosts_verdicts:
            copy = self.directory / parts[0]
            shutil.copytree(self.directory / "tree", copy, symlinks=True)
            command = [BUSYBOX, "sh", "-c", self.suite.line(parts)]
            verdicts = self._verdicts(f"host-{parts[0]}", command, copy)
            hosts_verdicts[tuple(parts)] = verdicts
        return hosts_verdicts[tuple(parts)]

    def in_guest(self, parts: list[str], launcher: Launcher) -> Verdicts:
        script = f"{parts[0]}.sh"
        (self.directory / script).write_text(f"cd tree; {self.suite.line(parts)}")
        options = [*self.suite.options, f"--timeout={SECONDS_FOR_A_BOOT - 60}"]
        options += ["--add=tree", f"--add={script}"]
        command = launcher("run", *options, "-c", f"sh {script}")
        return self._verdicts(f"guest-{parts[0]}", command, self.directory)


@pytest.mark.long
@pytest.mark.parametrize("suite", [Applets(), Shell()], ids=["applets", "shell"])
def test_what_passes_on_the_host_passes_in_the_guest(
    suite: Applets | Shell, launcher: Launcher, machine: Machine, tmp_path: Path
) -> None:
    parts = suite.lay_out(tmp_path / "tree")
    if chosen := os.environ.get("SKERRY_APPLETS", "").split():
        parts = [part for part in parts if part in chosen]
        if not parts:
            pytest.skip("SKERRY_APPLETS names no part of this suite")
    logs = LOGS / f"busybox-{type(suite).__name__.lower()}-{machine}"
    shutil.rmtree(logs, ignore_errors=True)
    logs.mkdir(parents=True)
    judge = Judge(suite, tmp_path, logs)

    def compare(share: list[str]) -> list[tuple[str, bool]]:
        expected, guest = judge.on_host(share), judge.in_guest(share, launcher)
        return [(name, guest.get(name, False)) for name in expected if expected[name]]

    shares = [parts[first::BOOTS] for first in range(min(BOOTS, len(parts)))]
    with ThreadPoolExecutor(BOOTS) as pool:
        cases = [case for found in pool.map(compare, shares) for case in found]
    failed = sorted(name for name, has_passed in cases if not has_passed)
    figure = f"{len(cases) - len(failed)} of {len(cases)} pass in the guest"
    (logs / "summary").write_text("\n".join([figure, *failed, ""]))

    page = (ROOT / "docs/testing.md").read_text()
    unexplained = [name for name in failed if f"`{name}`" not in page]
    assert cases
    assert not unexplained, f"{figure}; docs/testing.md lacks these. See {logs}"
    assert chosen or len(failed) <= (1 - REQUIRED_SHARE) * len(cases), figure
