# SPDX-License-Identifier: GPL-2.0-or-later
"""The package's licences/: whose code it holds, on what terms, and from where.

All but QEMU comes from Debian's packages, so dpkg knows the versions, and each has
a copyright file.
"""

import hashlib
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from .. import version
from ..building import qemu_source
from ..errors import SkerryError
from ..paths import BUSYBOX, ROOT
from ..steps import output_of, run_step

QEMU_LICENCES = ("LICENSE", "COPYING", "COPYING.LIB")
COMMON_LICENCES = Path("/usr/share/common-licenses")

# What the guest's programs are linked from, by a file that tells its package
GUEST_PARTS = {
    str(BUSYBOX): "BusyBox, in the root image",
    "/usr/lib/x86_64-linux-musl/libc.a": "musl, in the SDK and in native programs",
    "/usr/lib/gcc/x86_64-linux-gnu/*/libgcc.a": "GCC's run-time library, in programs",
    "/usr/include/linux/unistd.h": "Linux's headers, for its numbers and structures",
}

INTRODUCTION = """\
Licences and sources of {title}

Paths are relative to this directory. To fetch a source package on the system that
its version belongs to, with deb-src lines enabled, run

    apt-get source NAME=VERSION

Debian's snapshot archive keeps the versions that its releases have dropped. The
texts to which a copyright file refers are in common-licenses/.

Skerry
    Licence: GPL-2.0-or-later (../source/LICENSE); the files that say so, which
             are all that programs link, MIT (../source/LICENSE.MIT)
    Source:  ../source/, and the Python package ../ as its tools/skerry/
"""


def collect_qemus(directory: Path, origin: Path | None) -> None:
    """Take QEMU's licences from its tarball or tree, and note which that is."""
    is_ours = origin is None
    origin = origin or qemu_source.tarball()
    directory.mkdir(exist_ok=True)
    if origin.is_dir():
        for name in QEMU_LICENCES:
            shutil.copyfile(origin / name, directory / name)
        release = (origin / "VERSION").read_text().strip()
        lines = [f"a tree of QEMU {release} that the builder supplied"]
    else:
        tar = ["tar", "-x", "--force-local", "-f", str(origin), "--strip-components=1"]
        tar += ["--no-same-owner", "--wildcards", "--no-wildcards-match-slash"]
        members = [f"*/{name}" for name in QEMU_LICENCES]
        run_step("reading QEMU's licences", [*tar, *members], directory, quiet=True)
        lines = [
            origin.name,
            f"SHA-256 {hashlib.sha256(origin.read_bytes()).hexdigest()}",
        ]
        if is_ours and ".orig." in origin.name:
            suite = qemu_source.DEBIAN_SUITE
            lines.append(f"from the source package qemu of Debian {suite}, unpatched")
        elif is_ours:
            lines.append(qemu_source.RELEASE_URL)
    (directory / "ORIGIN").write_text("\n".join(lines))
    directory.touch()


def _entry(title: str, licence: str, source: Iterable[str]) -> str:
    lines = "\n             ".join(source)
    return f"\n{title}\n    Licence: {licence}\n    Source:  {lines}\n"


def _qemu_entry(directory: Path, qemu: Path, collected: Path) -> str:
    shutil.copytree(collected, directory / "qemu")
    patches = sorted(path.name for path in (ROOT / "qemu-hw/patches").glob("*.patch"))
    return _entry(
        output_of([qemu, "--version"]).partition("\n")[0],
        "GPL-2.0 as a whole (qemu/LICENSE)",
        [
            *(collected / "ORIGIN").read_text().splitlines(),
            "with our board, ../source/qemu-hw/, and these patches:",
            *(f"../source/qemu-hw/patches/{name}" for name in patches),
            "configured and built by ../building/qemu_build.py",
        ],
    )


def _owner(file: str) -> str:
    # dpkg knows a file by one of its two paths, with or without /usr.
    path = file.removeprefix("/usr")
    if not (answer := output_of(["dpkg-query", "-S", path, f"/usr{path}"])):
        raise SkerryError(f"{file}: is from no package, so its licence is unknown")
    return answer.splitlines()[-1].partition(": ")[0]


def _copy_copyright(directory: Path, package: str, source: str) -> str:
    name = f"{source}.copyright"
    shutil.copyfile(Path("/usr/share/doc", package, "copyright"), directory / name)
    return name


def _debian_entry(directory: Path, title: str, file: str) -> str:
    fields = "${Package}\n${source:Package}\n${source:Version}\n${Built-Using}\n"
    answer = output_of(["dpkg-query", "-W", "-f", fields, _owner(file)])
    package, source, release, built_using = answer.splitlines()
    licences = [_copy_copyright(directory, package, source)]
    sources = [f"{source}={release}"]
    if glibc := re.search(r"glibc \(= (\S+)\)", built_using):
        licences.append(_copy_copyright(directory, "libc6", "glibc"))
        sources.append(f"glibc={glibc[1]}, which is linked into it")
    return _entry(f"{title} (package {package})", ", ".join(licences), sources)


def write(
    directory: Path, qemu: Path, qemu_notices: Path, libraries: Iterable[Path]
) -> None:
    """`libraries` are those of the host's that the package has a copy of."""
    shutil.copytree(COMMON_LICENCES, directory / "common-licenses")
    parts = GUEST_PARTS | {
        str(library): f"{library.name}, for the host" for library in sorted(libraries)
    }
    entries = [
        INTRODUCTION.format(title=version.title()),
        _qemu_entry(directory, qemu, qemu_notices),
        *(_debian_entry(directory, title, file) for file, title in parts.items()),
    ]
    (directory / "README").write_text("".join(entries))
