# SPDX-License-Identifier: GPL-2.0-or-later
"""Makes the programs for the host need nothing of it but its C library.

A user without root cannot install GLib, Nettle or KISS FFT, so the package brings
them along.
"""

import os
import re
import shutil
from pathlib import Path

from ..building.build import Products
from ..steps import output_of, run_step

GLIBC = re.compile(r"lib(c|dl|m|pthread|rt)\.so\.\d+")


def _libraries(binary: Path) -> set[Path]:
    """All that it loads, directly or not."""
    found = re.findall(r"(\S+) => (/.*) \(0x", output_of(["ldd", binary]))
    return {Path(path) for name, path in found if not GLIBC.fullmatch(name)}


def make_portable(products: Products) -> set[Path]:
    """Change the files in place, and return the host's libraries that were copied."""
    qemu = products.path("qemu")
    # Its debug information is two thirds of it. Its symbols stay.
    run_step("stripping QEMU", ["strip", "--strip-debug", qemu], quiet=True)

    binaries = [qemu, products.path("image_tool"), *products.path("logics").iterdir()]
    libraries = {library for binary in binaries for library in _libraries(binary)}
    binaries += [Path(shutil.copy(library, qemu.parent)) for library in libraries]
    for binary in filter(_libraries, binaries):
        way = os.path.relpath(qemu.parent, binary.parent)
        command = ["patchelf", "--set-rpath", f"$ORIGIN/{way}", str(binary)]
        run_step(f"relocating {binary.name}", command, quiet=True)
    return libraries
