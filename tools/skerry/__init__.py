# SPDX-License-Identifier: GPL-2.0-or-later
"""Skerry from Python: docs/python.md describes the names in `__all__`.

The modules and folders are the code behind the command, and may change. cli.py is the
place to start reading them.
"""

import importlib

TYPE_CHECKING = False  # which type checkers take for true, without `typing`
if TYPE_CHECKING:
    from .errors import SkerryError
    from .machine import Machine
    from .options import Options
    from .result import MachineError, Result, StatusError, TimedOutError
    from .running.foreground import call

__all__ = [
    "Machine",
    "MachineError",
    "Options",
    "Result",
    "SkerryError",
    "StatusError",
    "TimedOutError",
    "call",
]

# Every command passes through here, so a module is imported only when it is used.
_MODULES = {
    "Machine": "machine",
    "MachineError": "result",
    "Options": "options",
    "Result": "result",
    "SkerryError": "errors",
    "StatusError": "result",
    "TimedOutError": "result",
    "call": "running.foreground",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return __all__
