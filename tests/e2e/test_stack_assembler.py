# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry as` and `skerry dis`."""

import os
import random
import struct

import pytest

from skerry.errors import SkerryError
from skerry.stack.assembler import assemble
from skerry.stack.disassemble import disassemble
from skerry.stack.encoding import DEFINITIONS, Encoding, Image
from support.commands import ROOT, SKERRY, execute

UPPER = (ROOT / "userland/stack/upper.stk").read_text()


@pytest.fixture(scope="module")
def encoding(build_dir):
    return Encoding(build_dir / DEFINITIONS)


def image_of(encoding, source):
    return assemble(encoding, source.encode(), "p.stk")


def cells(*values):
    return struct.pack(f"<{len(values)}Q", *(value % 2**64 for value in values))


@pytest.mark.parametrize(
    ("source", "content"),
    [
        ("lit 5 lit -1 add", cells(0x1A0101, 5, -1)),
        ("dup " * 9, cells(0x1616161616161616, 0x16)),
        ("dup x: jz x drop ret dup", cells(0x16, 0x061703, 0x10008, 0x16)),
        ("call x dup x:", cells(0x05, 0x10018, 0x16)),
        ("LOAD4 [ 'a' + 0b11 - 0X1 ]", cells(0x0A1001, 99)),
        (
            '.byte 1, -1\nx: .text "é;\\n\\x41" .cell x',
            b"\1\xff\xc3\xa9;\nA\0" + cells(0x10002),
        ),
        ("lit N x: .space 3\n.define N . - x", cells(1, 3, 0)),
        (".define CALL_EXIT 010\n.cell CALL_EXIT, CALL_READ", cells(10, 2)),
    ],
)
def test_a_source_gives_its_bytes(encoding, source, content):
    assert image_of(encoding, source) == Image(0x10000, content)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("dupe", "'dupe' is no instruction or directive"),
        ("lit ; 5", "expected a 64-bit number or a name, not the end of the line"),
        (
            "lit " + "9" * 5000,
            f"expected a 64-bit number or a name, not '{'9' * 40}...'",
        ),
        ("lit 99999999999999999999", "99999999999999999999 does not fit into 64 bits"),
        ("lit 'ab'", "expected a 64-bit number or a name, not \"'ab'\""),
        ("jump nowhere", "'nowhere' is not defined"),
        ("start: dup", "'start' is defined in line 1 already"),
        ("1st: dup", "expected a name, not '1st'"),
        ("load [5 dup", "expected ], not 'dup'"),
        (".byte 256", "256 does not fit into 8 bits"),
        ('.text "open', 'the quote " is not closed'),
        ('.text "\\q"', "unknown escape \\q"),
        (".space end", "'end' is not defined before this line"),
        (".space -1", "-1 is no size"),
        (".space 0xffffffffffff", "the program has more than 262,144 bytes"),
        (".origin 0", ".origin has to come before all code and data"),
        ("d\0u\0p\0", "has a zero byte: a source is text, in UTF-8"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_a_mistake_is_named_with_its_line(encoding, line, cause):
    with pytest.raises(SkerryError) as error:
        image_of(encoding, f"start: dup\r\n\r\n{line}\r\nend: ret\r\n")
    assert str(error.value) == f"p.stk:3: {cause}"


def test_a_source_may_be_saved_in_any_usual_way(encoding):
    noted = UPPER.replace("; count", "; café \u2028 'count")
    for source in (
        noted.replace("\n", "\r\n").encode("utf-8-sig"),
        noted.replace("\n", "\r").replace("    ", "\t").rstrip().encode(),
        noted.encode("cp1252", "replace"),
    ):
        assert assemble(encoding, source, "") == image_of(encoding, UPPER)


def test_any_image_comes_back_from_its_disassembly(encoding, build_dir):
    choose = random.Random(0)
    images = [encoding.read(build_dir / "userland/stack/supervisor")]
    pieces = [bytes(8), b'a"\\;\n\0\0\0', cells(0x10008), cells(0x10011), cells(3)]
    for origin in [0x10000] * 40 + [0, 3, 2**64 - 8]:
        words = [
            bytes(choose.choices(range(37), k=choose.randint(1, 8))) for _ in range(9)
        ]
        chosen = choose.choices(pieces + [word.ljust(8, b"\0") for word in words], k=20)
        images.append(Image(origin, b"".join(chosen)))
    for image in images:
        assert image_of(encoding, "\n".join(disassemble(encoding, image))) == image


def test_the_commands_make_and_read_an_executable(tmp_path, build_dir):
    (tmp_path / "größer ü.stk").write_text(UPPER)
    execute([SKERRY, "as", "größer ü.stk"], tmp_path).check()
    listing = execute([SKERRY, "dis", "größer ü"], tmp_path).check()
    assert "jnz at_10058" in listing
    assert os.access(tmp_path / "größer ü", os.X_OK)
    built = build_dir / "userland/stack/upper"
    assert (tmp_path / "größer ü").read_bytes() == built.read_bytes()


@pytest.mark.thorough
def test_the_commands_refuse_bad_files_and_lose_none(tmp_path, build_dir):
    upper = (build_dir / "userland/stack/upper").read_bytes()
    files = {
        "bad.stk": b"dup\nnop\n",
        "bad": b"old",
        "plain": b"ret",
        "cut": upper[:-8],
    }
    files |= {"empty.stk": b"", "head": upper[:12]}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    for command, message in {
        "as bad.stk": "bad.stk:2: 'nop' is no instruction or directive",
        "as empty.stk": "empty.stk:1: there is no code",
        "as plain": "plain: is the source; give another name with -o",
        "as none.stk": "none.stk: No such file or directory",
        "as /dev/zero -o x": "/dev/zero: too large: a source has at most 4,194,304",
        "dis plain": "plain: is not a stack program",
        "dis cut": "cut: is damaged",
        "dis head": "head: is damaged",
        "dis /dev/zero": "/dev/zero: too large",
    }.items():
        result = execute([SKERRY, *command.split()], tmp_path)
        assert (result.status, result.out) == (125, "")
        assert result.err.startswith(f"skerry: {message}")
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == files
