# SPDX-License-Identifier: GPL-2.0-or-later
"""`--resume`: a machine that goes on from a snapshot, if that suits this build.

Users pass snapshots to each other. So no file that one names is written, or loaded
as code: only the command line can name those.
"""

import contextlib
import os
import re
import zipfile
from pathlib import Path
from typing import cast

from ..building import build
from ..description.board import MAX_DRAM, Board
from ..description.config import DEFAULT, name_of
from ..errors import SkerryError, option_error, spelled
from ..messages import messages_to, say
from ..options import Options
from ..running.launch import Launch
from ..running.volumes import Copy, Volumes, parse_get
from . import archive, saved_board

MOST_DIFFERENCES = 4


def _require_apart(snapshot: Path, options: Options, gets: list[Copy]) -> None:
    results = [("trace", options["trace"]), ("stats", options["stats"])]
    for name, path in results + [("get", copy.host) for copy in gets]:
        if path and os.path.exists(path) and snapshot.samefile(path):
            raise SkerryError(f"is also the file of {spelled(name)}")


def _listed(items: list[str], separator: str) -> str:
    more = len(items) - MOST_DIFFERENCES
    return separator.join(items[:MOST_DIFFERENCES] + [f"and {more} more"] * (more > 0))


def _is_as_saved(path: Path, digest: str) -> bool:
    return path.is_file() and archive.digest(path) == digest


def _refuse_boot_options(line: str | None, options: Options) -> None:
    example = f"{spelled('line')} '...; snapshot; shell'"
    given = {
        "line": (
            line is not None,
            f"a run saved with {example} takes lines from its input",
        ),
        "add": (options["add"], "its volumes are in the snapshot"),
        "kernel": (options["kernel"] is not None, "its kernel runs already"),
        "manifest": (
            name_of(options["manifest"]) != DEFAULT,
            "its programs run already",
        ),
    }
    for name, (is_given, cause) in given.items():
        if is_given:
            clash = f"{spelled(name)} does not go with {spelled('resume')}"
            raise SkerryError(f"{clash}: {cause}")


class Resumed(Launch):
    """`line` and `options` become those of the saved run, where they still apply."""

    def _prepare(self, cleanup: contextlib.ExitStack) -> None:
        given = self.options
        assert given["resume"] is not None
        snapshot = Path(given["resume"])
        _refuse_boot_options(self.line, given)
        gets = [copy for text in given["get"] for copy in parse_get(text)]
        with messages_to(None):
            self.products = build.update("system")
        try:
            with archive.opened(snapshot) as file:
                _require_apart(snapshot, given, gets)
                saved = archive.describe(file)
                if archive.OWN_KERNEL in file.namelist():
                    self._take_kernel(file)
                self._check_build(saved)
                self._take_hardware(saved)
                self._take_options(saved)
                self._take_files(saved, file)
        except SkerryError as error:
            raise option_error("resume", f"{given['resume']}: {error}") from None

        self.volumes = Volumes(self.products, self.hardware)
        cleanup.callback(self.volumes.close)
        is_new = given["disk"] is not None and not os.path.lexists(given["disk"])
        self.volumes.prepare(given["disk"], [], gets, self.scratch)
        if given["disk"] is None and saved.disk:
            say(f"/home is the snapshot's, and is not saved to {saved.disk[0]}")
        elif given["disk"] is not None and not is_new:
            self._check_disk(saved)

    def _take_kernel(self, file: zipfile.ZipFile) -> None:
        from ..running.own_kernel import OwnKernel

        kernel = archive.extract(file, archive.OWN_KERNEL, self.scratch / "kernel.elf")
        self.options = self.options | {"kernel": kernel}
        self.products = OwnKernel(self.products, kernel, MAX_DRAM, self.scratch)

    def _check_build(self, saved: archive.Description) -> None:
        products = self.products
        if not {"qemu", "kernel"} <= set(saved.build):
            raise ValueError("it does not say which build it is from")
        changed = [
            Path(name).name
            for name, digest in dict(saved.build).items()
            if not _is_as_saved(
                products.path(name)
                if name in ("qemu", "kernel")
                else products.directory / name,
                digest,
            )
        ]
        if changed:
            cause = f"these have changed: {_listed(changed, ', ')}"
            raise SkerryError(f"is from another build of Skerry; {cause}")

    def _take_hardware(self, saved: archive.Description) -> None:
        given, logics = self.options, self.products.path("logics")
        bare = saved_board.unpack(saved.hardware, saved.own_logics)
        self.hardware = saved_board.with_logics_in(bare, logics)
        self.own_logics = []
        if given["board"] is not None or given["settings"] or given["cores"]:
            self._take_board(
                Board(given["board"], given["settings"], given["cores"]), saved
            )
        elif needed := saved_board.own_logics(bare):
            raise SkerryError(
                f"needs the logic {needed[0]}, which would run on the host; name it "
                f"yourself, with the {spelled('board')}, {spelled('settings')} and "
                f"{spelled('cores')} that describe the saved machine"
            )

    def _take_board(self, board: Board, saved: archive.Description) -> None:
        """The user's own board takes the place of the saved one, if they are alike."""
        hardware = board.hardware(self.products.path("logics"))
        digests = {str(file): archive.digest(file) for file in board.own_logics()}
        if differences := saved_board.differences(
            self.hardware, dict(saved.own_logics), hardware, digests
        ):
            raise SkerryError(f"is of another board: {_listed(differences, '; ')}")
        self.hardware, self.own_logics = hardware, board.own_logics()

    def _take_options(self, saved: archive.Description) -> None:
        given, booted, seed = self.options, saved.options, saved.options["seed"]
        if given["seed"] not in (None, seed) or (
            given["parallel"] and seed is not None
        ):
            has = "no seed" if seed is None else f"the seed {seed}"
            option = spelled("parallel")
            if not given["parallel"]:
                option = f"{spelled('seed')} {given['seed']}"
            raise SkerryError(f"was saved with {has}, so {option} cannot apply")
        self.line = booted["line"]
        kept = cast(Options, {name: booted[name] for name in archive.BOOT_OPTIONS})
        self.options = given | kept
        self.options |= {
            "seed": None if seed is None else int(seed),
            "parallel": given["parallel"] or booted["parallel"],
        }

    def _take_files(self, saved: archive.Description, file: zipfile.ZipFile) -> None:
        self._stream = archive.extract(file, archive.STREAM, self.scratch / "stream")
        self.earlier_vpes = [
            (number, context, name, identity and (identity[0], identity[1]))
            for number, context, name, identity in saved.vpes
        ]
        self._programs = []
        for name, source in saved.programs:
            if isinstance(source, int):
                member = archive.program_member(source)
                plain = re.sub(r"[\x00-\x1f]", "_", Path(name).name)
                path = archive.extract(file, member, self.scratch / member / plain)
            elif source in saved.build:
                path = self.products.directory / source
            else:
                raise ValueError(f"{source!r} is no part of its build")
            self._programs.append((name, path))

    def _check_disk(self, saved: archive.Description) -> None:
        """It is locked by now, so it stays what it is found to be."""
        if not saved.disk or not _is_as_saved(self.volumes.home.image, saved.disk[1]):
            raise option_error(
                "disk",
                f"{self.options['disk']}: is not as it was at the snapshot, whose "
                "/home would replace all that it holds; name a new file",
            )

    def executables(self) -> list[tuple[str, Path]]:
        return self._programs

    def _contents(self) -> list[str]:
        return ["-incoming", f"file:{self._stream}"]
