# SPDX-License-Identifier: GPL-2.0-or-later
"""Fetches Debian's source packages from the mirrors that apt already uses.

apt verifies them. It gets private lists, so that the system's configuration
stays as it is.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import SkerryError
from ..paths import cache_dir
from ..steps import locked, output_of, run_step
from . import packages, requirements

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


class Archive(NamedTuple):
    mirror: str
    suite: str


def archives(condition: str) -> list[Archive]:
    """Those of the system's that meet a condition of `apt-get indextargets`."""
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI) $(RELEASE)"]
    lines = output_of([*query, condition]).splitlines()
    if not lines:
        raise SkerryError("apt knows no Debian mirror; run apt-get update.")
    return [Archive(*line.split()) for line in dict.fromkeys(lines)]


def download(
    title: str, package: str, origins: Sequence[Archive], directory: Path
) -> None:
    """Put the files of `package`, which may be NAME=VERSION, into `directory`."""
    (directory / "lists/partial").mkdir(parents=True)
    (directory / "parts").mkdir()
    (directory / "sources.list").write_text(
        "".join(
            f"deb-src [signed-by={KEYRING}] {mirror} {suite} main\n"
            for mirror, suite in origins
        )
    )
    apt = [
        "apt-get",
        f"-oDir::Etc::sourcelist={directory}/sources.list",
        f"-oDir::Etc::sourceparts={directory}/parts",
        f"-oDir::State::lists={directory}/lists",
        f"-oDir::Cache={directory}",
        "-oAcquire::Retries=3",
    ]
    run_step(f"looking up {title}'s source", [*apt, "update", "--error-on=any"])
    command = [*apt, "source", "--download-only", package]
    run_step(f"downloading {title}", command, directory)


def tree_of_installed(package: str) -> Path:
    """The source of an installed package, with Debian's patches, in the cache."""
    query = ["dpkg-query", "-W", "-f", "${source:Package} ${source:Version}", package]
    name, version = output_of(query).split()
    # A version's epoch ends in a colon, which --add would take for a separator.
    tree = cache_dir() / f"{name}-{version.rpartition(':')[2]}"
    with locked(cache_dir() / f"{name}.lock"):
        if tree.exists():
            return tree
        packages.install_debian(requirements.DEBIAN_SOURCE)
        with tempfile.TemporaryDirectory(dir=cache_dir()) as scratch:
            directory = Path(scratch)
            origins = archives("Origin: Debian")
            try:
                download(name, f"{name}={version}", origins, directory)
            except SkerryError as error:
                advice = f"A mirror drops old versions; try upgrading {package}."
                raise SkerryError(f"{error}\n{advice}") from error
            command = ["dpkg-source", "--extract", *directory.glob("*.dsc"), "tree"]
            run_step(f"unpacking {name}", list(map(str, command)), directory)
            return (directory / "tree").rename(tree)
