# SPDX-License-Identifier: GPL-2.0-or-later
"""Boards for the scenes of tests/guest/switching/scene.h."""

# The programs of tests/guest/hostile/ search all of the DRAM.
SMALL_DRAM = ["--set=dram=512MiB", "--set=files.home=16MiB", "--set=files.root=32MiB"]


def with_stage(kind: str, banks: int = 0) -> list[str]:
    """A core for each server and the test, and two more for what it starts."""
    settings = [
        "pe.core.count=8",
        "pe.large.count=0",
        f"pe.stage.kind={kind}",
        "pe.stage.count=2",
        f"pe.stage.banks={banks}",
        "pe.core.memory=8MiB",  # so that a clone fits the stage
        "pe.stage.memory=8MiB",
        "pe.small.count=0" if kind == "paged" else "kernel.swap=256MiB",
    ]
    return [*board_of(kind), *(f"--set={setting}" for setting in settings)]


def board_of(kind: str) -> list[str]:
    return ["--board", "default" if kind == "paged" else kind]
