# SPDX-License-Identifier: GPL-2.0-or-later
"""A running machine, with the host's files that belong to it."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..running.launch import Launch
from .guest.declarations import Declarations
from .guest.programs import Catalogue
from .guest.system import System, Vpe
from .layouts import Layouts
from .probe import Link
from .waits.graph import describe_waits

if TYPE_CHECKING:
    from ..snapshots.save import Saver


class Target:
    def __init__(self, link: Link, launch: Launch) -> None:
        products = launch.products
        self.link = link
        self.kernel = products.path("kernel")
        self.helper = products.path("helper")
        self.posix_layer = products.path("posix_layer")
        self.layouts_file = products.debugger_layouts()
        self.layouts = Layouts(self.layouts_file)
        self._launch = launch

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.layouts, self._launch.executables())

    @cached_property
    def saver(self) -> "Saver":
        from ..snapshots.save import Saver

        return Saver(self._launch, self)

    def system(self) -> System:
        return System(self.link, self.layouts)

    def file_of(self, vpe: Vpe) -> Path | None:
        program = self.catalogue.run_by(vpe)
        return program.path if program else None

    def waits(self) -> list[str]:
        declarations = Declarations(self.kernel, self.file_of)
        return describe_waits(self.system(), declarations.operation, self.file_of)
