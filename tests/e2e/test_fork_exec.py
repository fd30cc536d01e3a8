# SPDX-License-Identifier: GPL-2.0-or-later
"""fork and exec: as on the host, and what is Skerry's own about them."""

import shutil
from pathlib import Path

import pytest

from conftest import Run, execute

PORTABLE_GROUPS = ["fork", "vfork", "exec", "scripts", "threads"]
PORTABLE = " ".join(PORTABLE_GROUPS)
PASSED = "".join(f"{group} ok\n" for group in PORTABLE_GROUPS)
HOME = ("--add", "home:/home")


@pytest.fixture(autouse=True)
def home(tmp_path: Path, build_dir: Path) -> Path:
    """A tree for HOME, with tests/posix/spawner built in its three ways."""
    (tmp_path / "home").mkdir()
    for kind in "glibc", "musl", "native":
        built = build_dir / f"tests/posix/spawner/spawner-{kind}"
        shutil.copy(built, tmp_path / "home" / kind)
    return tmp_path / "home"


def test_programs_fork_and_exec_as_on_linux(run: Run, home: Path) -> None:
    for kind in "glibc", "musl":
        assert execute([home / kind, *PORTABLE_GROUPS], home.parent).check() == PASSED
    line = f"./glibc {PORTABLE}; ./musl {PORTABLE}; ./native {PORTABLE}"
    assert run(line, *HOME).check() == 3 * PASSED
