# SPDX-License-Identifier: GPL-2.0-or-later
"""The baseline: Debian's cloud kernel on the distribution's QEMU, under TCG."""

import re
import stat
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ..building import packages, requirements
from ..errors import SkerryError
from ..paths import cache_dir
from ..steps import Command, locked, output_of, run_step

QEMU = "/usr/bin/qemu-system-x86_64"
KERNEL_PACKAGE = "linux-image-cloud-amd64"

# Few devices to probe, and no mitigations to slow Linux down.
MACHINE = "-machine microvm -accel tcg -cpu qemu64"
DEVICES = "-nodefaults -no-user-config -no-reboot -display none -serial stdio"
KERNEL_OPTIONS = "console=ttyS0 quiet mitigations=off panic=-1"

# Less memory boots faster and takes less of the host's. But under 512 MiB Linux turns
# off transparent huge pages, without which a first touch takes over twice as long.
MEMORY_TO_BOOT = "256M"
MEMORY_TO_WORK = "1G"


def _download_kernel(directory: Path) -> Path:
    depends = output_of(["apt-cache", "depends", KERNEL_PACKAGE])
    if not (name := re.search(r"linux-image-\d\S+", depends)):
        raise SkerryError(
            f"apt does not know Debian's {KERNEL_PACKAGE}; try apt-get update"
        )
    run_step(f"downloading {name[0]}", ["apt-get", "download", name[0]], directory)
    package = next(directory.glob("*.deb"))
    run_step("unpacking Linux", ["dpkg-deb", "--extract", package, directory])
    return next(directory.glob("boot/vmlinuz-*"))


def _kernel() -> Path:
    """The kernel is never installed, and only a whole one reaches the cache."""
    cache = cache_dir()
    with locked(cache / "linux.lock"):
        for cached in sorted(cache.glob("vmlinuz-*")):
            return cached
        with tempfile.TemporaryDirectory(dir=cache) as directory:
            fetched = _download_kernel(Path(directory))
            return fetched.rename(cache / fetched.name)


def _host_khz() -> int:
    """TCG passes on the host's TSC, which Linux fails to calibrate in it."""
    found = re.search(r"cpu MHz\s*: ([\d.]+)", Path("/proc/cpuinfo").read_text())
    if not found:
        raise SkerryError("/proc/cpuinfo does not give the processor's speed")
    return round(float(found[1]) * 1000)


def _cpio_member(name: str, data: bytes) -> bytes:
    """An executable, in the "newc" format that Linux's initramfs has."""
    path = name.encode() + b"\0"
    fields = [0, stat.S_IFREG | 0o755, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(path), 0]
    header = b"070701" + b"".join(b"%08x" % field for field in fields) + path
    return b"".join(part + bytes(-len(part) % 4) for part in (header, data))


class Linux:
    def __init__(self, init: Path, scratch: Path) -> None:
        packages.install_debian(requirements.DEBIAN_BENCH)
        self._kernel = _kernel()
        self._init = init
        self._scratch = scratch

    def describe(self) -> str:
        release = self._kernel.name.removeprefix("vmlinuz-")
        version = output_of([QEMU, "--version"]).split()[3]
        return f"Linux {release} on QEMU {version}"

    def command(
        self,
        program: Path | None = None,
        arguments: str = "",
        files: Sequence[Path] = (),
        memory: str = MEMORY_TO_BOOT,
    ) -> Command:
        """Boot with only init, `program` and `files` in /, run it, and power off."""
        options = f"{KERNEL_OPTIONS} tsc_early_khz={_host_khz()}"
        members = {"init": self._init.read_bytes()}
        members |= {file.name: file.read_bytes() for file in files}
        if program:
            members[program.name] = program.read_bytes()
            options += f" -- /{program.name} {arguments}"
        members["TRAILER!!!"] = b""

        archive = self._scratch / f"{(program or self._init).name}.cpio"
        archive.write_bytes(b"".join(map(_cpio_member, members, members.values())))
        return [
            *f"{QEMU} {MACHINE} -m {memory} {DEVICES}".split(),
            *("-kernel", self._kernel, "-initrd", archive, "-append", options),
        ]
