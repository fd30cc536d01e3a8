# SPDX-License-Identifier: GPL-2.0-or-later
"""The board in a snapshot, which is kept as the options that QEMU was given.

Those, and not the board's file, are what the machine's state depends on: two files
that differ may give the same machine, and defaults may change. Skerry's own logics
have bare names there, since another installation has them elsewhere.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..description.board import Hardware
from ..description.groups import qemu_text

# All that a board's description makes of QEMU's options
BOARD_OPTION = re.compile(
    r"""-append\ [\w=\ ]+ | -m\ \w+ | -M\ counters=off
    | -device\ skerry-semaphores,slots=\d+
    | -device\ skerry-pes,name=[\w-]+,kind=\w+,count=\d+ (,memory=\w+)?
        (,logic=([\w-]+\.so | /([^,]|,,)+),cost=\d+)?
        (,(endpoints|headers|banks|link-delay)=\d+)*""",
    re.VERBOSE,
)
OWN_LOGIC = re.compile(r",logic=(/(?:[^,]|,,)+)")
PROPERTY = re.compile(r"([\w-]+)=((?:[^,]|,,)*)")


def _pairs(hardware: Hardware) -> list[tuple[str, str]]:
    words = hardware.cores + hardware.accelerators
    return list(zip(words[::2], words[1::2], strict=True))


def own_logics(hardware: Hardware) -> list[str]:
    """Of a snapshot's hardware, in which Skerry's logics have bare names."""
    found = (OWN_LOGIC.search(value) for _, value in _pairs(hardware))
    return [each[1].replace(",,", ",") for each in found if each]


def pack(hardware: Hardware, shipped_logics: Path) -> dict[str, Any]:
    shipped = f",logic={qemu_text(shipped_logics)}/"
    bare = [each.replace(shipped, ",logic=") for each in hardware.accelerators]
    return hardware._replace(accelerators=bare)._asdict()


def unpack(fields: dict[str, Any], digests: Mapping[str, str]) -> Hardware:
    """Raise ValueError for what no board could have made."""
    hardware = Hardware(**fields)
    for option, value in _pairs(hardware):
        if " " in option or not BOARD_OPTION.fullmatch(f"{option} {value}"):
            raise ValueError(f"no board has {option!r} {value!r}")
    if not set(own_logics(hardware)) <= set(digests):
        raise ValueError("a logic has no digest")
    sizes = hardware.translation_cache, hardware.home_room, hardware.root_room
    if not all(isinstance(size, int) for size in sizes):
        raise ValueError("a size is no number")
    return hardware


def with_logics_in(hardware: Hardware, shipped_logics: Path) -> Hardware:
    shipped = f",logic={qemu_text(shipped_logics)}/"
    accelerators = [
        re.sub(",logic=(?!/)", lambda _: shipped, each, count=1)
        for each in hardware.accelerators
    ]
    return hardware._replace(accelerators=accelerators)


def _keys_of(hardware: Hardware, digests: Mapping[str, str]) -> dict[str, str]:
    """By the names that a board's file has for them. Causes come before effects."""
    groups: dict[str, str] = {}
    others = {
        "files.home": str(hardware.home_room),
        "files.root": str(hardware.root_room),
        "counters": "true",
    }
    for option, value in _pairs(hardware):
        properties = dict(PROPERTY.findall(value))
        if "name" in properties:
            name = properties.pop("name")
            table = name if name == "kernel" else f"pe.{name}"
            groups |= {f"{table}.{key}": each for key, each in properties.items()}
        elif option == "-device":
            others["semaphores"] = properties["slots"]
        elif option == "-append":
            others |= {f"kernel.{k}": v for k, v in re.findall(r"(\w+)=(\w+)", value)}
        else:
            others |= (
                {"dram and swap": value} if option == "-m" else {"counters": "false"}
            )
    # Where a user keeps a logic makes no difference to the machine.
    files = {
        qemu_text(path): f"a file with SHA-256 {digest}"
        for path, digest in digests.items()
    }
    return {key: files.get(value, value) for key, value in (groups | others).items()}


def differences(
    saved: Hardware,
    saved_digests: Mapping[str, str],
    given: Hardware,
    given_digests: Mapping[str, str],
) -> list[str]:
    """In words. The digests are those of the user's own logics, by their paths."""
    there, here = _keys_of(saved, saved_digests), _keys_of(given, given_digests)
    return [
        f"{key} is {there.get(key, 'absent')} in it, but {here.get(key, 'absent')} here"
        for key in there | here
        if there.get(key) != here.get(key)
    ]
