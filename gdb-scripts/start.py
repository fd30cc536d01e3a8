# SPDX-License-Identifier: GPL-2.0-or-later
"""What `skerry debug` has GDB run first: it loads Skerry's commands."""

import importlib
import pkgutil
import sys
from pathlib import Path


def _load(scripts: Path) -> None:
    sys.path[:0] = [str(scripts), str(scripts.parent / "tools")]
    sys.pycache_prefix = str(scripts.parent / "build/pycache")
    sys.dont_write_bytecode = False
    for module in pkgutil.iter_modules([str(scripts / "skerry_gdb")]):
        importlib.import_module(f"skerry_gdb.{module.name}")


_load(Path(__file__).resolve().parent)
