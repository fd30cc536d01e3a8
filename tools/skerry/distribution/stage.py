# SPDX-License-Identifier: GPL-2.0-or-later
"""Puts the package together in one directory, which works wherever it is copied.

    skerry/             this Python package
        source/         the sources and the manual, laid out as in a checkout
        system/         what products.json names, laid out as in the build directory
            host/       QEMU, and the libraries that it and the logics need
        licences/
        vendor/         Python libraries, where there is no pip to fetch them

pip writes them in the alphabet's order, and GDB warns of a source that is newer than
its program: hence these two names. Meson runs this in the build directory.
"""

import compileall
import importlib.metadata
import json
import os
import py_compile
import shutil
import sys
from pathlib import Path

from .. import version
from ..building import packages, requirements
from ..building.build import Products
from ..paths import BUSYBOX, PACKAGE, ROOT
from . import host, notices

SOURCES = (
    *("abi", "accel", "gdb-scripts", "images", "kernel", "qemu-hw", "servers"),
    *("sdk", "tools", "userland", "util", "docs"),
    *("LICENSE", "LICENSE.MIT", "README.md", "VERSION"),
    *("meson.build", "meson.options", "pyproject.toml", "skerry"),
)
# Each maps names to values, any line of which may be the path of a product.
INDEXES = ("tools/products.json", "images/manifests/programs.json")


def _litter(directory: str, names: list[str]) -> list[str]:
    """Meson keeps the objects of a target NAME in NAME.p."""
    return [
        name
        for name in names
        if name.startswith(".")
        or name.endswith((".p", "~", "__pycache__"))
        or Path(directory, name) == PACKAGE
    ]


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, ignore=_litter, dirs_exist_ok=True)
    else:
        shutil.copy2(source, target)


def _copy_products(built: Products, target: Path) -> None:
    outsiders = {
        built.path("qemu"): Path("host/qemu-system-x86_64"),
        BUSYBOX: Path("images/busybox"),
    }

    def copied(line: str) -> str:
        path = Path(line)
        if path in outsiders:
            place = outsiders[path]
        elif path.is_relative_to(built.directory):
            place = path.relative_to(built.directory)
        else:
            return line
        _copy(path, target / place)
        return str(place)

    for index in INDEXES:
        values = {
            name: "\n".join(map(copied, value.split("\n")))
            for name, value in json.loads(Path(index).read_bytes()).items()
        }
        (target / index).parent.mkdir(parents=True, exist_ok=True)
        (target / index).write_text(json.dumps(values, indent=1))
    for module in Path("images/manifests").glob("*.stripped"):
        _copy(module, target / module)


def _copy_python_libraries(target: Path) -> None:
    for pin in requirements.PYTHON_INSTALLED:
        packages.make_importable([pin])
        for file in importlib.metadata.files(pin.partition("==")[0]) or ():
            # Its scripts are outside. Its metadata holds its licence.
            if os.pardir not in file.parts and file.suffix != ".pyc":
                _copy(Path(file.locate()), target / file)


def stage(package: Path, qemu_notices: Path, is_wheel: bool) -> None:
    if package.exists():
        shutil.rmtree(package)
    _copy(PACKAGE, package)
    for name in SOURCES:
        _copy(ROOT / name, package / "source" / name)
    (package / version.COMMIT_FILE).write_text(version.commit() or "")

    _copy_products(Products(Path.cwd()), package / "system")
    products = Products(package.absolute() / "system")
    libraries = host.make_portable(products)
    notices.write(package / "licences", products.path("qemu"), qemu_notices, libraries)

    if not is_wheel:
        _copy_python_libraries(package / packages.VENDOR)
        _compile(package)


def _compile(package: Path) -> None:
    """As pip does. An installation writes no bytecode, and is slow without any."""
    sys.pycache_prefix = None
    compileall.compile_dir(
        package,
        quiet=2,
        invalidation_mode=py_compile.PycInvalidationMode.CHECKED_HASH,
    )
