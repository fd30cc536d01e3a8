# SPDX-License-Identifier: GPL-2.0-or-later
"""The two volumes of a run, with `--disk`, `--add` and `--get`.

The images in the build directory are never changed: a volume that is added to,
or that the guest must save, is a copy in the run's scratch directory. The file
server saves only what it has changed, so a volume is saved to the very file
from which it boots.
"""

import fcntl
import os
import posixpath
import re
import shutil
import stat
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..building.build import Products
from ..description.board import Board, Hardware
from ..description.groups import PAGE_SIZE
from ..errors import SkerryError, option_error, spelled
from ..messages import say
from ..paths import HostPath

HOME = "/home"

# A volume is larger than its room for file data by this share, for metadata.
METADATA_SHARE = 32
METADATA_MINIMUM = 256 << 10

# How the image tool's messages end when a volume is too small
LACKS_ROOM = re.compile(r"(no space left on device|has room for \d+ KiB)$")

# In the image tool's listing: the size and path of a file that its owner may
# execute, and an escape
LISTED_EXECUTABLE = re.compile(rb"^-..x\S+ +(\d+) \S+ \S+ (.{1,512})$", re.MULTILINE)
LISTED_ESCAPE = re.compile(rb"\\([0-7]{3})")
MOST_EXECUTABLES = 1000

# What to copy, and where to if that was said
Pair = tuple[str, str | None]
GivenCopy = HostPath | tuple[HostPath, HostPath | None]


def volume_size(room: int) -> int:
    metadata = max(room // METADATA_SHARE, METADATA_MINIMUM)
    return -(-(room + metadata) // PAGE_SIZE) * PAGE_SIZE


def image_tool(products: Products, *arguments: str | Path) -> None:
    command = [products.path("image_tool"), *arguments]
    # A host path may be one of the user's descriptors, like /dev/stdin.
    result = subprocess.run(command, stderr=subprocess.PIPE, close_fds=False)
    message = os.fsdecode(result.stderr).rstrip("\n")
    if result.returncode != 0:
        raise SkerryError(message or f"the image tool ended with {result.returncode}")
    for warning in message.splitlines():
        say(warning)


def is_in_home(guest: str) -> bool:
    return guest == HOME or guest.startswith(HOME + "/")


class Copy(NamedTuple):
    host: str
    guest: str  # absolute

    @property
    def is_in_home(self) -> bool:
        return is_in_home(self.guest)


def _split(keyword: str, text: GivenCopy) -> Pair:
    """Split a string at the first colon that has no backslash before it."""
    option = spelled(keyword)
    if not isinstance(text, str):
        source, target = text if isinstance(text, tuple) else (text, None)
        pair = os.fsdecode(source), None if target is None else os.fsdecode(target)
        if "" in pair:
            raise SkerryError(f"{option} {pair}: a path is empty")
        return pair
    parts = [
        part.replace("\\:", ":") for part in re.split(r"(?<!\\):", text, maxsplit=1)
    ]
    if not all(parts):
        raise SkerryError(f'{option} "{text}": a path is empty')
    return parts[0], parts[1] if len(parts) > 1 else None


def guest_path(path: str) -> str:
    return "/" + posixpath.normpath(posixpath.join(HOME, path)).lstrip("/")


def split_add(text: GivenCopy) -> Pair:
    if isinstance(text, str) and os.path.lexists(text):
        return text, None
    return _split("add", text)


def parse_add(text: GivenCopy) -> list[Copy]:
    host, guest = split_add(text)
    try:
        is_tree = stat.S_ISDIR(os.stat(host).st_mode)
    except OSError as error:
        raise option_error("add", f"{host}: {error.strerror}") from error
    name = os.path.basename(os.path.abspath(host))
    if guest is None:
        guest = name
    elif guest.endswith("/") and not is_tree:
        guest += name
    copies = [Copy(host, guest_path(guest))]
    if copies[0].guest == "/" and os.path.isdir(home := os.path.join(host, "home")):
        copies.append(Copy(home, HOME))
    return copies


def destination(products: Products, host: str) -> str:
    """The path to extract to, unless a link from a guest takes it elsewhere."""
    mark = products.number("guest_link_mark")
    for step in [*reversed(Path(host).parents), Path(host)]:
        if (
            os.path.islink(step)
            and step.lstat().st_mtime_ns % 10**9 == mark
            and not Path(os.path.realpath(step)).is_relative_to(step.parent.resolve())
        ):
            raise SkerryError(
                f"{step}: a symbolic link from a guest that leads out of its "
                "directory; remove it, or name its target"
            )
    return host


def split_get(text: GivenCopy) -> tuple[str, str]:
    guest, host = _split("get", text)
    guest = guest_path(guest)
    host = host or posixpath.basename(guest)
    if not host:
        advice = "say where it goes, as in /:DIRECTORY"
        raise SkerryError(f"{spelled('get')} {text}: {advice}")
    return guest, host


def parse_get(text: GivenCopy) -> list[Copy]:
    guest, host = split_get(text)

    # Better now than after a long run, whose results would be lost.
    path = Path(host).absolute()
    nearest = next(at for at in (path, *path.parents) if at.exists())
    if nearest == path and not path.is_dir():
        nearest = path.parent
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise option_error("get", f"{host}: cannot write into {nearest}")

    copies = [Copy(host, guest)]
    if guest == "/":
        copies.append(Copy(os.path.join(host, "home"), HOME))
    return copies


class Volume:
    """An image, the room that it gets in DRAM, and whether the guest saves it."""

    def __init__(self, products: Products, name: str, at: str, size: int) -> None:
        self.name = name
        self.image = products.path(f"{name}_image")
        self.size = size
        self.is_saved = False
        self.lock: int | None = None
        self._products = products
        self._at = at

    @property
    def draft(self) -> Path:
        """Where the host port writes the image's next version (host/disk.c)."""
        return self.image.with_name(f".{self.image.name}.saving")

    def _tool(self, command: str, *arguments: str | Path, output: str = "") -> None:
        options = ["--capacity", str(self.size), "--at", self._at]
        if output:
            options += ["--output", output]
        try:
            image_tool(self._products, command, *options, "--", self.image, *arguments)
        except SkerryError as error:
            if command == "extract" or not LACKS_ROOM.search(str(error)):
                raise
            advice = f"{spelled('settings')} files.{self.name}=SIZE makes room"
            raise SkerryError(f"{error}; {advice}") from error

    def _add(self, copies: Sequence[Copy], output: Path) -> None:
        pairs = [path for copy in copies for path in (copy.host, copy.guest)]
        try:
            self._tool("add", *pairs, output=str(output))
        except SkerryError as error:
            raise option_error("add", error) from error

    def prepare(self, copies: Sequence[Copy], is_saved: bool, scratch: Path) -> None:
        own = scratch / f"{self.name}.disk"
        if copies:
            self._add(copies, own)
        elif is_saved:
            shutil.copyfile(self.image, own)
        else:
            return
        self.image = own
        self.is_saved = is_saved

    def open_disk(self, name: str) -> None:
        """Lock and check the disk file, creating it if it is absent."""
        self.image = Path(os.path.realpath(name))
        self.is_saved = True
        if name.endswith("/") or not self.image.parent.is_dir():
            raise option_error("disk", f"{name}: there is no such directory")
        if not os.access(self.image.parent, os.W_OK):
            raise option_error("disk", f"{name}: cannot write into its directory")
        if not os.path.lexists(self.image):
            self._create_disk()
        if not self.image.is_file():
            raise option_error("disk", f"{name}: is not a regular file")
        if not os.access(self.image, os.W_OK):
            raise option_error("disk", f"{name}: is read-only")
        self.lock = _lock_disk(self.image, name)
        self._tool("check")
        # What would make every save fail must come up before the user's work.
        try:
            self.draft.unlink(missing_ok=True)
        except OSError as error:
            cause = f"cannot save through {self.draft.name}: {error.strerror}"
            raise option_error("disk", f"{name}: {cause}") from error

    def _create_disk(self) -> None:
        try:
            self._tool("new")
        except SkerryError:
            # Unless another run has just made it; the lock settles the rest.
            if not self.image.exists():
                raise

    def add_to_disk(self, copies: Sequence[Copy]) -> None:
        """Replace the disk file as a save would: never unlocked, never in part."""
        fresh = self.draft
        try:
            self._add(copies, fresh)
            shutil.copymode(self.image, fresh)
            lock = _lock_disk(fresh, str(fresh))
            os.fsync(lock)
            fresh.replace(self.image)
        finally:
            fresh.unlink(missing_ok=True)
        if self.lock is not None:
            os.close(self.lock)
        self.lock = lock

    def extract(self, copy: Copy) -> None:
        self._tool("extract", copy.guest, destination(self._products, copy.host))

    def extract_executables(self, directory: Path) -> None:
        """For their symbols. One that cannot be had is merely left out."""
        tool = self._products.path("image_tool")
        image: list[str | Path] = ["--at", self._at, "--", self.image]
        listing = subprocess.run([tool, "ls", *image, self._at], capture_output=True)
        pairs: list[str | Path] = []
        room = self.size  # Holes and hard links let sizes add up to any amount.
        for size, name in LISTED_EXECUTABLE.findall(listing.stdout)[:MOST_EXECUTABLES]:
            if int(size) <= room:
                room -= int(size)
                plain = LISTED_ESCAPE.sub(lambda code: bytes([int(code[1], 8)]), name)
                guest = os.fsdecode(plain)
                pairs += [guest, directory / guest.lstrip("/")]
        if pairs:
            subprocess.run([tool, "extract", *image, *pairs], capture_output=True)


def _lock_disk(path: Path, name: str) -> int:
    while True:
        descriptor = os.open(path, os.O_RDWR)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            os.close(descriptor)
            raise option_error("disk", f"{name}: another run is using it") from error
        # A save replaces the file, so this one may have lost its name by now.
        if os.path.samestat(os.fstat(descriptor), path.stat()):
            return descriptor
        os.close(descriptor)


class Volumes:
    """/home and the root volume, in the order of the host port's disks."""

    def __init__(self, products: Products, board: Board | Hardware) -> None:
        system = products.path("root_image").stat().st_size
        self.home = Volume(products, "home", HOME, volume_size(board.home_room))
        self.root = Volume(products, "root", "/", volume_size(board.root_room + system))
        self.both = (self.home, self.root)
        self._products = products
        self._gets: list[Copy] = []

    def prepare(
        self, disk: HostPath | None, adds: list[Copy], gets: list[Copy], scratch: Path
    ) -> None:
        self._gets = gets
        try:
            for get in gets:
                destination(self._products, get.host)
        except SkerryError as error:
            raise option_error("get", error) from error
        home_adds = [copy for copy in adds if copy.is_in_home]
        root_adds = [copy for copy in adds if not copy.is_in_home]
        self.root.prepare(root_adds, not all(get.is_in_home for get in gets), scratch)
        if disk is None:
            self.home.prepare(home_adds, any(get.is_in_home for get in gets), scratch)
            return
        if any(os.path.realpath(get.host) == os.path.realpath(disk) for get in gets):
            raise SkerryError(f"{spelled('get')} would overwrite the disk file {disk}")
        self.home.open_disk(os.fspath(disk))
        if home_adds:
            self.home.add_to_disk(home_adds)

    def close(self) -> None:
        """Leave the disk file to other runs."""
        if self.home.lock is not None:
            os.close(self.home.lock)
            self.home.lock = None

    def fetch(self) -> bool:
        """Carry out every `--get` that can be, and tell whether all could."""
        complete = True
        for copy in self._gets:
            try:
                (self.home if copy.is_in_home else self.root).extract(copy)
            except SkerryError as error:
                say(f"{spelled('get')}: {error}")
                complete = False
        return complete
