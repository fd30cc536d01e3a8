# SPDX-License-Identifier: GPL-2.0-or-later
"""`--resume`: a machine that goes on from a snapshot, if that suits this build.

Users pass snapshots to each other. So no file that one names is written, or loaded
as code: only the command line can name those.
"""

import contextlib
import os
import re
import zipfile
from argparse import Namespace
from pathlib import Path

from ..building import build
from ..description.board import MAX_DRAM, Board, Hardware
from ..description.groups import qemu_text
from ..errors import SkerryError
from ..messages import messages_to, say
from ..running.launch import Launch
from ..running.volumes import Copy, Volumes, parse_get
from . import archive

# All that a board's description makes of QEMU's options
BOARD_OPTION = re.compile(
    r"""-append\ [\w=\ ]+ | -m\ \w+ | -M\ counters=off
    | -device\ skerry-semaphores,slots=\d+
    | -device\ skerry-pes,name=[\w-]+,kind=\w+,count=\d+ (,memory=\w+)?
        (,logic=([\w-]+\.so | /([^,]|,,)+),cost=\d+)?
        (,(endpoints|headers|banks|link-delay)=\d+)*""",
    re.VERBOSE,
)
OWN_LOGIC = re.compile(r",logic=(/(?:[^,]|,,)+)")
PROPERTY = re.compile(r"([\w-]+)=((?:[^,]|,,)*)")
MOST_DIFFERENCES = 4


def _pairs(hardware: Hardware) -> list[tuple[str, str]]:
    words = hardware.cores + hardware.accelerators
    return list(zip(words[::2], words[1::2], strict=True))


def _keys_of(hardware: Hardware) -> dict[str, str]:
    """By the names that a board's file has for them. Causes come before effects."""
    groups: dict[str, str] = {}
    others = {
        "files.home": str(hardware.home_room),
        "files.root": str(hardware.root_room),
        "counters": "true",
    }
    for option, value in _pairs(hardware):
        properties = dict(PROPERTY.findall(value))
        if "name" in properties:
            name = properties.pop("name")
            table = name if name == "kernel" else f"pe.{name}"
            groups |= {f"{table}.{key}": each for key, each in properties.items()}
        elif option == "-device":
            others["semaphores"] = properties["slots"]
        elif option == "-append":
            others |= {f"kernel.{k}": v for k, v in re.findall(r"(\w+)=(\w+)", value)}
        else:
            others |= (
                {"dram and swap": value} if option == "-m" else {"counters": "false"}
            )
    return groups | others


def _own_logics(hardware: Hardware) -> list[str]:
    """Of a snapshot's hardware, in which Skerry's logics have bare names."""
    found = (OWN_LOGIC.search(value) for _, value in _pairs(hardware))
    return [each[1].replace(",,", ",") for each in found if each]


def _by_contents(keys: dict[str, str], digests: dict[str, str]) -> dict[str, str]:
    """Where a user keeps a logic makes no difference to the machine."""
    names = {
        qemu_text(path): f"a file with SHA-256 {digest}"
        for path, digest in digests.items()
    }
    return {key: names.get(value, value) for key, value in keys.items()}


def _saved_hardware(saved: archive.Description) -> Hardware:
    hardware = Hardware(**saved.hardware)
    for option, value in _pairs(hardware):
        if " " in option or not BOARD_OPTION.fullmatch(f"{option} {value}"):
            raise ValueError(f"no board has {option!r} {value!r}")
    if not set(_own_logics(hardware)) <= set(saved.own_logics):
        raise ValueError("a logic has no digest")
    sizes = hardware.translation_cache, hardware.home_room, hardware.root_room
    if not all(isinstance(size, int) for size in sizes):
        raise ValueError("a size is no number")
    return hardware


def _require_apart(options: Namespace, gets: list[Copy]) -> None:
    results = [("--trace", options.trace), ("--stats", options.stats)]
    for option, path in results + [("--get", copy.host) for copy in gets]:
        if path and os.path.exists(path) and os.path.samefile(path, options.resume):
            raise SkerryError(f"is also the file of {option}")


def _listed(items: list[str], separator: str) -> str:
    more = len(items) - MOST_DIFFERENCES
    return separator.join(items[:MOST_DIFFERENCES] + [f"and {more} more"] * (more > 0))


def _is_as_saved(path: Path, digest: str) -> bool:
    return path.is_file() and archive.digest(path) == digest


def _refuse_boot_options(options: Namespace) -> None:
    given = {
        "-c": (
            options.line is not None,
            "a run saved with -c '...; snapshot; shell' takes lines from its input",
        ),
        "--add": (options.add, "its volumes are in the snapshot"),
        "--kernel": (options.kernel is not None, "its kernel runs already"),
        "--manifest": (options.manifest != "default", "its programs run already"),
    }
    for option, (is_given, cause) in given.items():
        if is_given:
            raise SkerryError(f"{option} does not go with --resume: {cause}")


class Resumed(Launch):
    """`options` becomes those of the run that was saved, where they still apply."""

    def _prepare(self, cleanup: contextlib.ExitStack) -> None:
        given = self.options
        _refuse_boot_options(given)
        gets = [copy for text in given.get for copy in parse_get(text)]
        with messages_to(None):
            self.products = build.update("system")
        try:
            with archive.opened(Path(given.resume)) as file:
                _require_apart(given, gets)
                saved = archive.describe(file)
                if archive.OWN_KERNEL in file.namelist():
                    self._take_kernel(file)
                self._check_build(saved)
                self._take_hardware(saved)
                self._take_options(saved)
                self._take_files(saved, file)
        except SkerryError as error:
            raise SkerryError(f"--resume: {given.resume}: {error}") from None

        self.volumes = Volumes(self.products, self.hardware)
        cleanup.callback(self.volumes.close)
        is_new = given.disk is not None and not os.path.lexists(given.disk)
        self.volumes.prepare(given.disk, [], gets, self.scratch)
        if given.disk is None and saved.disk:
            say(f"/home is the snapshot's, and is not saved to {saved.disk[0]}")
        elif given.disk is not None and not is_new:
            self._check_disk(saved)

    def _take_kernel(self, file: zipfile.ZipFile) -> None:
        from ..running.own_kernel import OwnKernel

        kernel = archive.extract(file, archive.OWN_KERNEL, self.scratch / "kernel.elf")
        self.options = Namespace(**vars(self.options) | {"kernel": str(kernel)})
        self.products = OwnKernel(self.products, str(kernel), MAX_DRAM, self.scratch)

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
        hardware = _saved_hardware(saved)
        accelerators = [
            re.sub(
                ",logic=(?!/)", lambda _: f",logic={qemu_text(logics)}/", each, count=1
            )
            for each in hardware.accelerators
        ]
        self.hardware = hardware._replace(accelerators=accelerators)
        self.own_logics = []
        if given.board != "default" or given.settings or given.cores:
            self._take_board(Board(given.board, given.settings, given.cores), saved)
        elif needed := _own_logics(hardware):
            raise SkerryError(
                f"needs the logic {needed[0]}, which would run on the host; name it "
                "yourself, with the --board and --set that describe the saved machine"
            )

    def _take_board(self, board: Board, saved: archive.Description) -> None:
        """The user's own board takes the place of the saved one, if they are alike."""
        there = _by_contents(_keys_of(self.hardware), dict(saved.own_logics))
        self.hardware = board.hardware(self.products.path("logics"))
        self.own_logics = board.own_logics()
        digests = {str(file): archive.digest(file) for file in self.own_logics}
        here = _by_contents(_keys_of(self.hardware), digests)
        differences = [
            f"{key} is {there.get(key, 'absent')} in it, "
            f"but {here.get(key, 'absent')} here"
            for key in there | here
            if there.get(key) != here.get(key)
        ]
        if differences:
            raise SkerryError(f"is of another board: {_listed(differences, '; ')}")

    def _take_options(self, saved: archive.Description) -> None:
        given, seed = self.options, saved.options["seed"]
        if given.seed not in (None, seed) or (given.parallel and seed is not None):
            has = "no seed" if seed is None else f"the seed {seed}"
            option = "--parallel" if given.parallel else f"--seed {given.seed}"
            raise SkerryError(f"was saved with {has}, so {option} cannot apply")
        self.options = Namespace(**vars(given))
        for name in archive.BOOT_OPTIONS:
            setattr(self.options, name, saved.options[name])
        self.options.seed = None if seed is None else int(seed)
        self.options.parallel = given.parallel or saved.options["parallel"]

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
            raise SkerryError(
                f"--disk: {self.options.disk}: is not as it was at the snapshot, whose "
                "/home would replace all that it holds; name a new file"
            )

    def executables(self) -> list[tuple[str, Path]]:
        return self._programs

    def _contents(self) -> list[str]:
        return ["-incoming", f"file:{self._stream}"]
