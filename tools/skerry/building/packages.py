# SPDX-License-Identifier: GPL-2.0-or-later
"""Installs what Skerry needs: Debian's packages, and PyPI's in a private venv.

Only a checkout installs anything. An installation says what is missing.
"""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from ..errors import SkerryError
from ..messages import say
from ..paths import IS_INSTALLED, PACKAGE, venv_dir
from ..steps import Stamp, locked, output_of, run_step

# Where `meson install` puts the Python libraries that pip would have fetched
VENDOR = "vendor"


def _missing(packages: Sequence[str]) -> list[str]:
    query = ["dpkg-query", "-W", "-f", "${Package} ${db:Status-Status}\n", *packages]
    states = output_of(query).splitlines()
    return [name for name in packages if f"{name} installed" not in states]


def _lacking(what: str, packages: Sequence[str]) -> SkerryError:
    return SkerryError(f"{what}; as root, run: apt-get install {' '.join(packages)}")


def check_debian(packages: Sequence[str]) -> None:
    if not shutil.which("dpkg-query"):
        raise SkerryError("building the package needs Debian or a system based on it")
    if missing := _missing(packages):
        raise _lacking("the build needs more packages", missing)


def require_program(program: str, packages: Sequence[str]) -> None:
    """See to it that `program`, which comes with `packages`, can be run."""
    if shutil.which(program):
        return
    if IS_INSTALLED:
        raise _lacking(f"this needs {program}, which is not on the PATH", packages)
    install_debian(packages)


def install_debian(packages: Sequence[str]) -> None:
    if not shutil.which("apt-get"):
        say(f"there is no apt-get; assuming the likes of {' '.join(packages)}")
        return
    if not (missing := _missing(packages)):
        return
    names = " ".join(missing)
    as_root = ["env", "DEBIAN_FRONTEND=noninteractive"]
    if os.geteuid() != 0:
        if not shutil.which("sudo"):
            raise SkerryError(f"there is no sudo; as root, run apt-get install {names}")
        as_root.insert(0, "sudo")
    # Somebody else's broken apt source must not stop us, and an interrupted
    # installation must be finished first.
    script = """
        apt-get -q update
        dpkg --configure -a
        exec apt-get -qy -o DPkg::Lock::Timeout=300 --no-install-recommends install "$@"
    """
    run_step(f"installing {names}", [*as_root, "sh", "-c", script, "sh", *missing])


def install_python(requirements: Sequence[str]) -> Path:
    """Return the venv's bin directory, with `requirements` installed in it."""
    venv = venv_dir()
    with locked(venv.with_suffix(".lock")):
        created = Stamp(venv / "created", str(venv), sys.version_info[:2])
        if not created.is_current():
            install_debian(["python3-venv", "ca-certificates"])
            command = [sys.executable, "-m", "venv", "--clear", str(venv)]
            run_step("creating a Python environment", command)
            created.write()

        stamps = {pin: Stamp(venv / pin.split("==")[0], pin) for pin in requirements}
        missing = [pin for pin, stamp in stamps.items() if not stamp.is_current()]
        if missing:
            # An interrupted installation can look complete to pip. It then
            # replaces what the missing ones depend on too, so it gets all pins.
            pip = [str(venv / "bin/pip"), "install", "--force-reinstall", *requirements]
            run_step(f"installing {' '.join(missing)}", pip)
            for pin in missing:
                stamps[pin].write()
    return venv / "bin"


def make_importable(requirements: Sequence[str]) -> None:
    """Let this Python, which runs outside the venv, import `requirements`."""
    if IS_INSTALLED:
        directory = PACKAGE / VENDOR
    else:
        version = "python{}.{}".format(*sys.version_info)
        venv = install_python(requirements).parent
        directory = venv / "lib" / version / "site-packages"
    if str(directory) not in sys.path and directory.is_dir():
        sys.path.append(str(directory))
