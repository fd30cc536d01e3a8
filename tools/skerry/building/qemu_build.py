# SPDX-License-Identifier: GPL-2.0-or-later
"""Builds QEMU with our board, for the target of that name in tools/meson.build.

QEMU cannot be a Meson subproject. So its source is unpacked and patched, our
directories are linked into it, and its own build runs. A stamp ends each step,
and a step without its stamp starts afresh.
"""

import json
import shutil
from pathlib import Path

from ..errors import SkerryError
from ..paths import ROOT, qemu_dir
from ..steps import Stamp, locked, output_of, run_step
from . import packages, qemu_source, requirements
from .depfile import write_depfile

BINARY = "qemu-system-x86_64"
PATCHES = ROOT / "qemu-hw/patches"

# Where in QEMU's tree our files appear
OVERLAY = {
    "hw/skerry": "qemu-hw",
    "hw/skerry-support": "accel/support",
    "include/abi": "abi",
    "include/accel/include": "accel/include",
    "include/accel/support": "accel/support",
    "include/qemu-hw": "qemu-hw",
    "include/util": "util",
    "configs/devices/x86_64-softmmu/skerry.mak": "qemu-hw/skerry.mak",
}

CONFIGURE_OPTIONS = (
    "--cc=ccache gcc",
    "--target-list=x86_64-softmmu",
    "--without-default-features",
    "--without-default-devices",
    "--with-devices-x86_64=skerry",
    "--enable-tcg",
    "--enable-trace-backends=log",
    "--enable-werror",
    "--disable-download",
    "--disable-install-blobs",
    "--disable-docs",
    "--disable-fdt",
    "--disable-qom-cast-debug",
)


def _remove(directory: Path) -> None:
    if directory.exists():
        shutil.rmtree(directory)


def _unpack(origin: Path, source: Path) -> None:
    if origin.is_dir():
        shutil.copytree(
            origin,
            source,
            symlinks=True,
            ignore=lambda at, _: [".git", "build"] if at == str(origin) else [],
        )
    else:
        source.mkdir()
        tar = ["tar", "-x", "--no-same-owner", "--strip-components=1", "--force-local"]
        run_step(f"unpacking {origin}", [*tar, "-f", origin], source)

    file = source / "VERSION"
    version = file.read_text().strip() if file.exists() else "of no known version"
    if not version.startswith(qemu_source.SERIES + "."):
        raise SkerryError(
            f"{origin}: is QEMU {version}, but Skerry needs {qemu_source.SERIES}.x"
        )


def prepare_source(tree: Path, origin: Path | None) -> None:
    """Make tree/src from a tarball or tree, by default from the shared download."""
    source = tree / "src"
    patches = sorted(PATCHES.glob("*.patch"))
    prepared = Stamp(
        tree / "prepared",
        str(ROOT),
        str(origin),
        OVERLAY,
        [patch.read_bytes() for patch in patches],
    )
    if prepared.is_current() and source.exists():
        return
    origin = origin or qemu_source.tarball()
    prepared.clear()
    # Unpacked files carry old times, which Ninja would take for up to date.
    _remove(tree / "obj")
    _remove(source)
    _unpack(origin, source)
    for patch in patches:
        command = ["patch", "-p1", "--force", "-i", str(patch)]
        run_step(f"applying {patch.name}", command, source, quiet=True)
    for link, target in OVERLAY.items():
        (source / link).symlink_to(ROOT / target)
    prepared.write()


def _compile(tree: Path) -> None:
    objects = tree / "obj"
    python = packages.install_python(requirements.PYTHON_BUILD) / "python"
    # With the tree's own path kept out of its objects, checkouts share them.
    environment = {"CCACHE_BASEDIR": str(tree)}
    configure = [
        "../src/configure",
        f"--python={python}",
        f"--extra-cflags=-fdebug-prefix-map={objects}=.",
        *CONFIGURE_OPTIONS,
    ]
    configured = Stamp(objects / "configured", configure)
    if not configured.is_current():
        _remove(objects)
        objects.mkdir()
        run_step("configuring QEMU", configure, objects, environment)
        configured.write()
    run_step("building QEMU", ["ninja", BINARY], objects, environment)


def our_compile_commands() -> list[dict[str, str]]:
    """The entries of QEMU's compilation database that compile a file of ours."""
    objects = qemu_dir() / "obj"
    entries = json.loads((objects / "compile_commands.json").read_bytes())
    ours = tuple(f"../src/{link}/" for link in OVERLAY)
    return [entry for entry in entries if entry["file"].startswith(ours)]


def _inputs(objects: Path) -> set[Path]:
    """Our files on which the binary depends."""
    outputs = [entry["output"] for entry in our_compile_commands()]
    listing = output_of(["ninja", "-t", "deps", *outputs], objects).splitlines()
    names = {line.strip() for line in listing if line.startswith(" ")}
    included = {(objects / name).resolve() for name in names}
    overlaid = [ROOT / target for target in OVERLAY.values()]
    return {
        Path(__file__).resolve(),
        PATCHES,
        *(path for path in (ROOT / "qemu-hw").rglob("[!.]*") if path.is_file()),
        ROOT / "accel/support/meson.build",
        *(path for path in included if any(map(path.is_relative_to, overlaid))),
    }


def build(output: Path, depfile: Path, origin: Path | None) -> None:
    tree = qemu_dir()
    with locked(tree / "lock"):
        packages.install_debian(requirements.DEBIAN_QEMU)
        prepare_source(tree, origin)
        _compile(tree)
        write_depfile(depfile, output, _inputs(tree / "obj"))

        # A machine that is running keeps the old binary.
        fresh = output.with_suffix(".new")
        shutil.copy(tree / "obj" / BINARY, fresh)
        fresh.replace(output)
