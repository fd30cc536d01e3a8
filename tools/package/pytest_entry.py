# SPDX-License-Identifier: GPL-2.0-or-later
"""Where pytest enters a package that pip has installed.

pytest rewrites the assertions of every package that comes with a plugin, and caches
the result beside it: in the installation, from which pip would never remove it. So
this file is in a directory without __init__.py, which pytest takes for no package, and
has Python's own finder import Skerry before pytest's is asked.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder


class _PlainFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, _target: object = None
    ) -> ModuleSpec | None:
        is_ours = name.partition(".")[0] == "skerry"
        return PathFinder.find_spec(name, path) if is_ours else None


sys.meta_path.insert(0, _PlainFinder())
pytest_plugins = ["skerry.pytest_plugin"]
