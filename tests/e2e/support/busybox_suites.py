# SPDX-License-Identifier: GPL-2.0-or-later
"""BusyBox's two test suites, from its Debian source, set up to run anywhere.

A suite is a tree and a shell line, which run on the host and in the guest alike.
Every tool in them is the installed BusyBox.
"""

import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from skerry.building import debian_source
from skerry.paths import BUSYBOX

# Files that need the network, mounts or a chroot, or write to /tmp.
# ash-z_slow only splits words, in some 14,000 processes.
FILES_LEFT_OUT = [
    "testsuite/hostid",
    "testsuite/hostname/hostname-d-works",
    "testsuite/hostname/hostname-i-works",
    "testsuite/mdev.tests",
    "testsuite/mount.tests",
    "testsuite/wget",
    "shell/ash_test/ash-heredoc/heredoc.tests",
    "shell/ash_test/ash-z_slow",
]
CASES_LEFT_OUT = {
    # These only compute, for over a minute on the host.
    "bc": ["bc parsing of numbers", "bc printing of numbers"],
    # These work on files in /tmp.
    "tar": [
        "tar does not extract into symlinks",
        "tar -k does not extract into symlinks",
        "tar Symlink attack: create symlink and then write through it",
    ],
}

Verdicts = dict[str, bool]


def _copy(directory: str, tree: Path) -> Path:
    """Lay out one directory of the source as it would be after a build."""
    source = debian_source.tree_of_installed("busybox-static")

    def left_out(parent: str, names: list[str]) -> list[str]:
        place = Path(parent).relative_to(source)
        return [name for name in names if str(place / name) in FILES_LEFT_OUT]

    shutil.copytree(source / directory, tree / directory, ignore=left_out)
    shutil.copy(source / "debian/config/pkg/static", tree / ".config")
    shutil.copy(BUSYBOX, tree)
    (tree / "bin").mkdir()
    for applet in subprocess.check_output([BUSYBOX, "--list"], text=True).split():
        (tree / "bin" / applet).symlink_to("../busybox")
    (tree / "tmp").mkdir()
    return tree / directory


def _in_tree(directory: str, command: str) -> str:
    """The settings are those of Debian's build, and keep all files in the tree."""
    return (
        'umask 022; exec env -i PATH="$PWD/bin" SHELL="$PWD/bin/sh" HOME="$PWD/tmp" '
        'TMPDIR="$PWD/tmp" TZ=UTC LANG=C.UTF-8 LC_ALL=C.UTF-8 SKIP_KNOWN_BUGS=y '
        f"SKIP_INTERNET_TESTS=y sh -c 'cd {directory} && sh {command}' 2>&1"
    )


def _numbered(cases: list[tuple[str, bool]]) -> Verdicts:
    """Some cases have the same name. The second is "NAME (2)"."""
    seen: Counter[str] = Counter()
    verdicts = {}
    for name, has_passed in cases:
        seen[name] += 1
        verdicts[name if seen[name] == 1 else f"{name} ({seen[name]})"] = has_passed
    return verdicts


class Applets:
    """testsuite/, whose parts are the applets"""

    # The seeded clock would only slow it down.
    options = ()

    def lay_out(self, tree: Path) -> list[str]:
        directory = _copy("testsuite", tree)
        # The host's /bin/sh is another shell.
        for script in directory.glob("*.tests"):
            text = script.read_bytes().replace(b"#!/bin/sh", b"#!../bin/sh", 1)
            for name in CASES_LEFT_OUT.get(script.stem, []):
                call = f'testing "{name}"'.encode()
                assert call in text
                text = text.replace(call, b":")
            script.write_bytes(text)
        names = {path.name.removesuffix(".tests") for path in directory.iterdir()}
        return sorted(name for name in names if (tree / "bin" / name).exists())

    def line(self, parts: list[str]) -> str:
        return _in_tree("testsuite", f"runtest -v {' '.join(parts)}")

    def verdicts(self, log: str) -> Verdicts:
        found = re.findall(r"(?m)^(PASS|FAIL): (.*)", log)
        return _numbered([(name, word == "PASS") for word, name in found])


class Shell:
    """shell/ash_test/, whose parts are its directories"""

    # Its cases order their steps by sleeping, which a loaded host would upset.
    options = ("--seed=0",)

    def lay_out(self, tree: Path) -> list[str]:
        directory = _copy("shell/ash_test", tree)
        for tool in ("printenv", "recho", "zecho"):
            command = ["musl-gcc", "-static", "-w", f"{tool}.c", "-o", tool]
            subprocess.run(command, cwd=directory, check=True)
        return sorted(path.name for path in directory.glob("ash-*"))

    def line(self, parts: list[str]) -> str:
        command = f"run-all {' '.join(parts)}; tail -n 30 /dev/null *.fail"
        return _in_tree("shell/ash_test", command)

    def verdicts(self, log: str) -> Verdicts:
        found = re.findall(r"(?m)^ash-\w+/(\S+)\.tests:.* (ok|fail)$", log)
        return _numbered([(name, word == "ok") for name, word in found])
