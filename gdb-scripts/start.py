# SPDX-License-Identifier: GPL-2.0-or-later
"""What `skerry debug` has GDB run first: it loads Skerry's commands."""

import importlib
import pkgutil
import sys
from pathlib import Path


def _load(scripts: Path) -> None:
    root = scripts.parent
    if (root / "tools/skerry").is_dir():
        sys.path[:0] = [str(scripts), str(root / "tools")]
        sys.pycache_prefix = str(root / "build/pycache")
        sys.dont_write_bytecode = False
    else:
        # This is an installation's skerry/source/. What else is installed beside
        # it may be for another Python than GDB's.
        sys.dont_write_bytecode = True
        sys.path[:0] = [str(root.parents[1]), str(scripts)]
        importlib.import_module("skerry")
        del sys.path[0]
    for module in pkgutil.iter_modules([str(scripts / "skerry_gdb")]):
        importlib.import_module(f"skerry_gdb.{module.name}")


_load(Path(__file__).resolve().parent)
