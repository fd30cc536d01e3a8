# SPDX-License-Identifier: GPL-2.0-or-later
"""Brings the Meson build up to date, and tells where its products are.

Every command passes through here, so once all is set up this costs one stamp
file and one run of Ninja that finds nothing to do.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from ..errors import SkerryError
from ..paths import BUILD, IS_INSTALLED, MESON_BUILD, ROOT, venv_dir
from ..steps import Stamp, locked, output_of, run_step
from . import requirements


class Products:
    """What tools/meson.build says about a build directory.

    An installation has a copy of each file and directory that is named there, and
    names it relative to `directory`.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._values: dict[str, str] = json.loads(
            (directory / "tools/products.json").read_bytes()
        )

    def path(self, name: str) -> Path:
        return self.directory / self._values[name]

    def number(self, name: str) -> int:
        return int(self._values[name])

    def arguments(self, name: str) -> list[str]:
        return self._values[name].split("\n")

    def debugger_layouts(self) -> Path:
        """The file "layouts", with the types and symbols of the kernel that runs."""
        return self.path("layouts")


def _path_option(option: str, variable: str) -> str:
    value = os.environ.get(variable)
    if value and not os.path.exists(value):
        raise SkerryError(f"{variable}: there is no file {value}")
    return f"-D{option}={os.path.abspath(value) if value else ''}"


def forget_if_moved(directory: Path) -> None:
    """A build directory is of no use once it has been moved or copied."""
    import shutil

    place = Stamp(directory / "place", str(ROOT))
    if (directory / "place").exists() and not place.is_current():
        shutil.rmtree(directory)
    directory.mkdir(parents=True, exist_ok=True)
    place.write()


def _configure(options: list[str]) -> None:
    from . import packages

    needed = [*requirements.DEBIAN_BUILD, *requirements.DEBIAN_TESTS]
    if not os.environ.get("SKERRY_QEMU"):
        needed += requirements.DEBIAN_QEMU
    packages.install_debian(needed)
    meson = packages.install_python(requirements.PYTHON_BUILD) / "meson"

    forget_if_moved(MESON_BUILD)
    # `setup` refuses an option that is newer than the directory, until this has run.
    output_of([meson, "configure", *options, MESON_BUILD])
    run_step(
        "configuring Skerry",
        [meson, "setup", "--reconfigure", *options, MESON_BUILD, ROOT],
    )


# Dry runs of Ninja that are under way, by their targets
_dry_runs: dict[tuple[str, ...], "subprocess.Popen[bytes]"] = {}


def look_ahead(*targets: str) -> None:
    """Have Ninja find out, while Python imports, whether `update` has any work."""
    if not os.environ.get("SKERRY_BUILD") and (MESON_BUILD / "configured").exists():
        _dry_runs[targets] = subprocess.Popen(
            ["ninja", "-n", *targets],
            cwd=MESON_BUILD,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )


def _found_no_work(targets: tuple[str, ...]) -> bool:
    dry_run = _dry_runs.pop(targets, None)
    return dry_run is not None and dry_run.communicate()[0].endswith(
        b"no work to do.\n"
    )


def update(*targets: str) -> Products:
    """Build `targets`, after whatever part of the set-up is still to do.

    SKERRY_BUILD names a build directory to use as it is. An installation is
    never rebuilt.
    """
    if directory := os.environ.get("SKERRY_BUILD"):
        return Products(Path(directory).absolute())
    if IS_INSTALLED:
        return Products(MESON_BUILD)

    options = [
        "-Ddestination=checkout",
        _path_option("qemu", "SKERRY_QEMU"),
        _path_option("qemu_source", "SKERRY_QEMU_SOURCE"),
    ]
    configured = Stamp(
        MESON_BUILD / "configured",
        str(ROOT),
        sys.version_info[:2],
        options,
        requirements.DEBIAN_BUILD + requirements.DEBIAN_TESTS,
        requirements.PYTHON_BUILD,
    )
    found_no_work = _found_no_work(targets)
    with locked(BUILD / "lock"):
        if not configured.is_current() or not venv_dir().exists():
            configured.clear()
            _configure(options)
            configured.write()
        elif found_no_work:
            return Products(MESON_BUILD)
        ninja = ["ninja", *targets]
        run_step("building Skerry", ninja, MESON_BUILD, quiet=True, own_stderr=True)
    return Products(MESON_BUILD)
