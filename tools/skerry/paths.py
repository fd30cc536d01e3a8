# SPDX-License-Identifier: GPL-2.0-or-later
"""Where the sources are, and where everything generated goes.

In a checkout this package is tools/skerry/. An installation has the sources and
the build's products inside the package, each laid out as in a checkout, and what
it generates goes to the user's cache.
"""

import os
import re
import zlib
from pathlib import Path

from .errors import SkerryError

HostPath = str | os.PathLike[str]


def cache_dir() -> Path:
    """What all of the user's checkouts and installations share."""
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(base).absolute() / "skerry"


PACKAGE = Path(__file__).resolve().parent
IS_INSTALLED = (PACKAGE / "system").is_dir()

ROOT = PACKAGE / "source" if IS_INSTALLED else PACKAGE.parents[1]
BUILD = cache_dir() if IS_INSTALLED else ROOT / "build"
LOGS = BUILD / "logs"
COMMAND_FILES = BUILD / "commands"  # for the commands that we print
MESON_BUILD = PACKAGE / "system" if IS_INSTALLED else BUILD / "meson"

BUSYBOX = Path("/bin/busybox")  # the host's, from which the root image is made


def _is_plain(path: Path) -> bool:
    return re.fullmatch(r"[\w./+@-]+", str(path)) is not None


def _plain_build_dir() -> Path:
    """QEMU's configure refuses spaces and colons, and so does its Python."""
    if _is_plain(BUILD):
        return BUILD
    directory = cache_dir() / f"checkout-{zlib.crc32(bytes(ROOT)):08x}"
    if not _is_plain(directory):
        raise SkerryError(
            f"QEMU cannot be built in {BUILD} or in {directory}; set "
            "XDG_CACHE_HOME to a directory without spaces or punctuation"
        )
    return directory


def venv_dir() -> Path:
    return _plain_build_dir() / "venv"


def qemu_dir() -> Path:
    return _plain_build_dir() / "qemu"
