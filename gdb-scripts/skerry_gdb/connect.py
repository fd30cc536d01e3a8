# SPDX-License-Identifier: GPL-2.0-or-later
"""Connects GDB to a machine, and gives each inferior the rest of its symbols."""

import contextlib

import gdb

from skerry.paths import ROOT

from . import machine, unwinder

SETTINGS = [
    # Without a connection, GDB would turn to the host's processes.
    "auto-connect-native-target off",
    "sysroot",  # the programs' files are the host's
    f"substitute-path /usr/src/skerry {machine.quoted(str(ROOT))}",  # see meson.build
    "remotetimeout 120",  # after its usual 2 s GDB asks again, and loses step
    "exec-file-mismatch off",
    "schedule-multiple on",  # the machine runs as a whole
    "breakpoint always-inserted on",  # a watchpoint stays with its VPE
    "displaced-stepping off",
    "stack-cache off",  # GDB 13 empties only that of the inferior that it resumes
    "print thread-events off",
    "print inferior-events off",
]


def _add_symbols(inferior: gdb.Inferior) -> None:
    files = machine.files()
    program = files["programs"].get(str(inferior.pid))
    # GDB asks for the layout of the registers only for the first inferior.
    commands = ["unset tdesc filename"]
    # No quoting keeps a line feed from beginning another command.
    if program and program["bias"] and "\n" not in program["path"]:
        commands.append(
            f"symbol-file -o {program['bias']} {machine.quoted(program['path'])}"
        )
    if program:
        commands.append(f"add-symbol-file {machine.quoted(files['helper'])}")
    if not program or not program["is_native"]:
        commands.append(f"add-symbol-file {machine.quoted(files['posix_layer'])}")
    inferior.threads()[0].switch()
    for command in commands:
        gdb.execute(command, to_string=True)


def disconnect() -> None:
    """Leave all inferiors at once. The machine runs on."""
    if left := [each for each in gdb.inferiors() if each.pid and each.threads()]:
        left[0].threads()[0].switch()
        gdb.execute("disconnect", to_string=True)


def _on_exit(_event: gdb.ExitedEvent) -> None:
    """GDB ends, kills or detaches one inferior, but they are all one machine."""
    gdb.events.exited.disconnect(_on_exit)
    gdb.events.before_prompt.connect(lambda *_: disconnect())


def _expect_stops() -> None:
    """GDB 13 ignores the first inferior's stops until it has resumed that very one.

    `advance` puts an end to that before it looks at its argument.
    """
    with contextlib.suppress(gdb.error):
        gdb.execute("advance *", to_string=True)


def connect(address: str) -> None:
    for setting in SETTINGS:
        gdb.execute(f"set {setting}", to_string=True)
    with gdb.with_parameter("suppress-cli-notifications", True):
        gdb.execute(f"target extended-remote {address}", to_string=True)
    for inferior in gdb.inferiors():
        if inferior.pid != machine.KERNEL_PROCESS:
            _add_symbols(inferior)
    machine.select(None)
    _expect_stops()
    unwinder.register()
    if (system := machine.system()).layouts.kernel_lacks:
        print(system.why_no_vpes, "GDB sees only PE 0.")
    gdb.events.exited.connect(_on_exit)
    gdb.execute(f"define hook-quit\npython {__name__}.disconnect()\nend")
