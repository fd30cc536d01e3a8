# SPDX-License-Identifier: GPL-2.0-or-later
"""Fetches the source of QEMU 10.0, once for all of a user's checkouts.

On Debian it is the source package of Debian 13, which apt verifies; elsewhere
it is QEMU's own release, verified by its signature.
"""

import platform
import shutil
import tempfile
import urllib.request
from pathlib import Path

from ..errors import SkerryError
from ..messages import say
from ..paths import cache_dir
from ..steps import locked, output_of
from . import debian_source, packages

SERIES = "10.0"
DEBIAN_SUITE = "trixie"

RELEASE_URL = "https://download.qemu.org/qemu-10.0.13.tar.xz"
RELEASE_KEY = "CEACC9E15534EBABB82D3FA03353C9CEF108B584"
RELEASE_KEY_URL = f"https://keys.openpgp.org/vks/v1/by-fingerprint/{RELEASE_KEY}"

ADVICE = f"SKERRY_QEMU_SOURCE can name a tarball or tree of QEMU {SERIES} instead."


def _fetch_from_debian(directory: Path) -> Path:
    mirror = debian_source.archives("Label: Debian")[0].mirror
    archive = debian_source.Archive(mirror, DEBIAN_SUITE)
    debian_source.download("QEMU", "qemu", [archive], directory)
    for tarball in directory.glob(f"qemu_{SERIES}.*.orig.tar.*"):
        return tarball
    raise SkerryError(f"Debian's {DEBIAN_SUITE} no longer has QEMU {SERIES}.")


def _download(url: str, file: Path) -> Path:
    try:
        with urllib.request.urlopen(url, timeout=60) as reply, file.open("wb") as out:
            shutil.copyfileobj(reply, out)
    except OSError as error:
        raise SkerryError(f"cannot download {url}: {error}") from error
    return file


def fetch_release(directory: Path, url: str, key_url: str, fingerprint: str) -> Path:
    """Download the tarball at `url`, which the key `fingerprint` must have signed."""
    say(f"downloading {url}")
    tarball = _download(url, directory / url.rpartition("/")[2])
    signature = _download(url + ".sig", directory / "signature")
    key = _download(key_url, directory / "key")

    gpg = ["gpg", "--batch", "--no-autostart", "--homedir", str(directory)]
    output_of([*gpg, "--import", key])
    report = output_of([*gpg, "--status-fd=1", "--verify", signature, tarball])
    # The last field of VALIDSIG is the fingerprint of the signer's primary key.
    if not any(
        line.startswith("[GNUPG:] VALIDSIG ") and line.endswith(" " + fingerprint)
        for line in report.splitlines()
    ):
        raise SkerryError(f"{url} is not signed by the key {fingerprint}.")
    return tarball


def _fetch(directory: Path) -> Path:
    if platform.freedesktop_os_release()["ID"] == "debian":
        return _fetch_from_debian(directory)
    packages.install_debian(["gpg"])
    return fetch_release(directory, RELEASE_URL, RELEASE_KEY_URL, RELEASE_KEY)


def tarball() -> Path:
    """Return the shared tarball. Only a whole, verified one ever gets there."""
    cache = cache_dir()
    with locked(cache / "download.lock"):
        for cached in sorted(cache.glob(f"qemu[-_]{SERIES}.*.tar.*")):
            return cached
        with tempfile.TemporaryDirectory(dir=cache) as directory:
            try:
                fetched = _fetch(Path(directory))
            except SkerryError as error:
                raise SkerryError(f"{error}\n{ADVICE}") from error
            return fetched.rename(cache / fetched.name)
