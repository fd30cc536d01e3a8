# SPDX-License-Identifier: GPL-2.0-or-later
"""Makes and builds projects outside the tree, as a user would."""

import os
import sys
from pathlib import Path

from support.commands import SKERRY, execute

# The one that builds Skerry, which is installed beside pytest
MESON = Path(sys.executable).parent / "meson"


def new_project(kind, directory):
    execute([SKERRY, "new", "--kind", kind, directory], directory.parent).check()
    return directory


def meson(project, *arguments, status=0):
    path = f"PATH={SKERRY.parent}:{os.environ['PATH']}"
    result = execute(["env", path, MESON, *arguments], project)
    assert result.status == status, result.out + result.err
    return result.out
