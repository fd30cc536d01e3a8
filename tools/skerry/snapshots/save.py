# SPDX-License-Identifier: GPL-2.0-or-later
"""Saves a machine that is held, when GDB or the guest asks for that."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..debugger.probe import AccessError
from ..elf import is_elf
from ..errors import SkerryError, spelled
from ..messages import report
from ..running.launch import Launch
from . import archive, saved_board

if TYPE_CHECKING:
    from ..debugger.guest.system import Vpe
    from ..debugger.target import Target


def _without_a_file() -> list[str]:
    return [
        f"no snapshot: the machine was started without {spelled('snapshot')} FILE",
        "From another terminal, this saves it all the same:",
        f"skerry debug --attach {os.getpid()} -- -batch -ex 'snapshot FILE'",
    ]


def _identity(vpe: "Vpe", address: int) -> tuple[int, int] | None:
    if not vpe.is_started or not vpe.has_core:
        return None
    try:
        identity = vpe.value("StartHeader", address).identity
        return identity.file_size, identity.build_id
    except AccessError:
        return None


class Saver:
    def __init__(self, launch: Launch, target: "Target") -> None:
        self._launch, self._target = launch, target

    def serve_guest(self) -> None:
        """The guest says when, and never where. It learns only whether it worked."""
        is_saved = False
        try:
            self._require_savable()
            if self._launch.snapshot_place is None:
                report(_without_a_file())
            else:
                report([f"saved {self.save(str(self._launch.snapshot_place))}"])
                is_saved = True
        except SkerryError as error:
            report([f"no snapshot: {error}"])
        self._target.link.ask("saved", failed=int(not is_saved))

    def _require_savable(self) -> None:
        if self._launch.is_remote:
            raise SkerryError(
                "its shell serves a Python program, which cannot be saved"
            )

    def save(self, name: str) -> Path:
        """Return the file. After a SkerryError, it and the machine are as before."""
        self._require_savable()
        stream = self._launch.scratch / "saving"
        try:
            path = archive.next_file(archive.checked_place(name))
            description, members = self._describe()
            self._target.link.ask("save", file=str(stream))
            archive.write(path, description, {archive.STREAM: stream} | members)
        except AccessError as error:
            raise SkerryError(str(error)) from None
        except OSError as error:
            raise SkerryError(f"{name}: {error.strerror}") from None
        finally:
            stream.unlink(missing_ok=True)
        return path

    def _digest_as_started(self, path: Path) -> str:
        # Unlike the time of modification, this one cannot be set.
        if not path.exists() or path.stat().st_ctime_ns > self._launch.prepared_at:
            raise SkerryError(f"{path} has changed since the machine started")
        return archive.digest(path)

    @cached_property
    def _own_logics(self) -> dict[str, str]:
        files = self._launch.own_logics
        return {str(file): self._digest_as_started(file) for file in files}

    @cached_property
    def _installed(self) -> set[Path]:
        products = self._launch.products
        files = products.arguments("root_programs")[1::2]
        return {products.directory / file for file in files}

    def _product_name(self, path: Path) -> str | None:
        """None for a file of the user's."""
        directory = self._launch.products.directory
        if path.is_relative_to(directory):
            return str(path.relative_to(directory))
        return str(path) if path in self._installed else None

    @cached_property
    def _build(self) -> dict[str, str]:
        """What the state depends on, and what the debugger explains it by."""
        products = self._launch.products
        files = [
            *map(products.path, ("helper", "posix_layer", "layouts")),
            *sorted(products.path("logics").glob("*.so")),
            *(path for _, path in self._launch.executables()),
        ]
        return {
            name: self._digest_as_started(products.path(name))
            for name in ("qemu", "kernel")
        } | {
            name: self._digest_as_started(file)
            for file in files
            if (name := self._product_name(file))
        }

    def _vpes(self) -> list[tuple[int, int, str, tuple[int, int] | None]]:
        start_info = self._target.layouts["LAYOUT_START_INFO"]
        try:
            vpes = self._target.system().vpes.values()
        except (AccessError, LookupError):
            return []  # The user's own kernel need not keep its VPEs as ours does.
        return [
            (vpe.id, vpe.context, vpe.name, _identity(vpe, start_info))
            for vpe in vpes
            if vpe.is_alive
        ]

    def _describe(self) -> tuple[archive.Description, dict[str, Path]]:
        launch = self._launch
        programs: list[tuple[str, str | int]] = []
        members: dict[str, Path] = {}
        for name, path in launch.executables():
            if product := self._product_name(path):
                programs.append((name, product))
            elif os.access(path, os.R_OK) and is_elf(path):
                programs.append((name, len(members)))
                members[archive.program_member(len(members))] = path

        if launch.options["kernel"] is not None:
            members[archive.OWN_KERNEL] = launch.products.path("kernel")

        booted = {name: launch.options.get(name) for name in archive.BOOT_OPTIONS}
        home = launch.volumes.home
        description = archive.Description(
            options=booted | {"line": launch.line},
            hardware=saved_board.pack(launch.hardware, launch.products.path("logics")),
            build=self._build,
            own_logics=self._own_logics,
            programs=programs,
            vpes=self._vpes(),
            disk=None
            if home.lock is None
            else (str(home.image), archive.digest(home.image)),
        )
        return description, members
