# SPDX-License-Identifier: GPL-2.0-or-later
"""pgm-split and pgm-join, alone and around `fft | mul | ifft` (thesis 8.5)."""

import math
import re

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from support.batch import run_batch
from support.commands import ROOT
from support.sweeps import long

BINOMIAL = [math.comb(6, k) / 64 for k in range(7)]
FILTERS = {
    "blur": np.ones((5, 5)) / 25,
    "gaussian": np.outer(BINOMIAL, BINOMIAL),
    "edges": np.array([[-1, -1, -1], [-1, 8, -1], [-1, -1, -1]]),
    "sharpen": np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]]),
}

# Pixels that a careless reader would take for a part of the header
AWKWARD = b"\n\r# 5\n"
SPELLINGS = [
    b"\xef\xbb\xbfP5\r\n# caf\xc3\xa9\r\n3 2\r\n255\r\n" + AWKWARD + b"\r\n",
    b"P5\r3 2\r255\r" + AWKWARD,
    b"P2\r\n3#a\r\n2 255\r\n10 13 035 # b\r\n\t32 53 10",
    b"P5 3 2 255 " + AWKWARD,
    b"P5 3 2 255\r\n" + AWKWARD,
    b"P5\n3 2\n255# a\n" + AWKWARD + b"\n",
    b"P5\n#" + b"a" * 200_000 + b"\n3 2\n255\n" + AWKWARD,
    b"P2 3 2 255 10 13 35 32 53 10\n\n# the end",
]

BAD_IMAGES = {
    b"P6 1 1 255 abc": "not a PGM image, which starts with P5 or P2",
    b"P5 2 2 255 abc": "cut short in row 2 of 2",
    b"P5 1 1 255 ab": "data follows the image of 1x1",
    b"": "empty, where a PGM image was expected",
    b"P": "not a PGM image, which starts with P5 or P2",
    b"P5 1 # a": "the header ends before the height",
    b"P5 1 1 255": "cut short in row 1 of 1",
    b"P5 1 1 256 a": "cut short in row 1 of 1",
    b"P5 1 2147483647 255 a": "cut short in row 2 of 2147483647",
    b"P5 0 1 255 ": "the width is not a number from 1 to 2147483647",
    b"P5 1x1 255 a": "the width is not a number from 1 to 2147483647",
    b"P5 1 -1 255 a": "the height is not a number from 1 to 2147483647",
    b"P5 1 18446744073709551617 255 a": "the height is not a number from 1 to",
    b"P5 1 1 65536 aa": "the maxval is not a number from 1 to 65535",
    b"P5 2 1 97 ab": "the pixel in row 1, column 2 is not a number from 0 to 97",
    b"P2 1 2 9 9 10": "the pixel in row 2, column 1 is not a number from 0 to 9",
    b"P2 1 1 9 1.5": "the pixel in row 1, column 1 is not a number from 0 to 9",
    b"P2 2 1 9 1 ": "cut short in row 1 of 1",
    b"P2 1 1 9 1 2": "data follows the image of 1x1",
    b"P5 2147483647 99 255 a": "the image is too wide",
}

# `blocks` holds two, and the second is all NaN.
BAD_COMMANDS = {
    "echo P5 2 2 255 ab | pgm-split": (1, "standard input: cut short in row 2 of 2"),
    "pgm-join --size 1x1 < blocks": (1, "goes on after 1 blocks; 1x1 with a margin"),
    "pgm-join --size 25x1 < blocks": (1, "block 2 holds an infinity or a NaN"),
    "head -c 9000 blocks | pgm-join --size 25x1": (1, "cut short after 1 blocks"),
}
MORE_BAD_COMMANDS = {
    "pgm-join --size 25x25 < /dev/null": (1, "25x25 with a margin of 4 takes 4"),
    "pgm-join --size 2147483647x99 < blocks": (1, "the image is too wide"),
    "pgm-join --like blocks": (1, "blocks: not a PGM image"),
    "pgm-join --like -": (2, "--like needs a file"),
    "pgm-join": (2, "give either --like or --size"),
    "pgm-join --like blocks --size 1x1": (2, "give either --like or --size"),
    "pgm-join --size 1x1 blocks": (2, "usage: pgm-join"),
    "pgm-join --size 640": (2, 'the size "640" is not of the form 640x480'),
    "pgm-join --size 0x1": (2, 'the width "0" is not a number from 1'),
    "pgm-join --size 1x-1": (2, 'the height "-1" is not a number from 1'),
    "pgm-join --size 1x1 --maxval 65536": (2, "not a number from 1 to 65535"),
    "pgm-split --margin 16": (2, 'the margin "16" is not a number from 0 to 15'),
    "pgm-split --wrong": (2, "usage: pgm-split"),
    "pgm-split a b": (2, "usage: pgm-split"),
    "pgm-split absent": (1, "absent: No such file"),
    "pgm-split /home": (1, "/home: Is a directory"),
}


def noise(width, height, maxval=255):
    return np.random.default_rng(width).integers(maxval + 1, size=(height, width))


def pixel_type(maxval):
    return ">u2" if maxval > 255 else "u1"


def header(image, maxval):
    return b"P5\n%d %d\n%d\n" % (*image.shape[::-1], maxval)


def encode(image, maxval=255):
    return header(image, maxval) + image.astype(pixel_type(maxval)).tobytes()


def blocks_of(image, margin):
    step = 32 - 2 * margin
    padding = [(margin, margin + -side % step) for side in image.shape]
    windows = sliding_window_view(np.pad(image, padding, "edge"), (32, 32))
    return windows[::step, ::step].astype("<c8").tobytes()


def convolve(image, kernel):
    """Directly, with the nearest pixel for those beyond the image."""
    padded = np.pad(image, [(side // 2,) for side in kernel.shape], "edge")
    windows = sliding_window_view(padded.astype(float), kernel.shape)
    return np.einsum("yxij,ij->yx", windows, kernel[::-1, ::-1])


def assert_image(result, exact, maxval=255):
    """Rounding alone makes half a level, so this is well within one."""
    result.check()
    start = header(exact, maxval)
    assert result.stdout.startswith(start)
    pixels = np.frombuffer(result.stdout, pixel_type(maxval), offset=len(start))
    assert abs(pixels.reshape(exact.shape) - exact.clip(0, maxval)).max() < 0.75


def pipeline(name, mul, both="", join=""):
    return (
        f"pgm-split {both} {name} | fft | mul {mul} | ifft | "
        f"pgm-join --like {name} {both} {join}"
    )


def own_filter(rows, columns):
    """A kernel without symmetry, and the options for it."""
    weights = np.random.default_rng(rows).integers(-2, 10, (rows, columns))
    text = "/".join(",".join(map(str, row)) for row in weights)
    scale = 1 / abs(weights).sum()
    return weights * scale, f"filter={text} scale={scale}"


def test_the_pipeline_is_a_direct_convolution(run, tmp_path):
    image = noise(53, 29)
    kernel, options = own_filter(9, 3)
    lines = [pipeline("a", f"filter={name}") for name in FILTERS]
    lines += [pipeline("a", options), pipeline("a", "filter=edges", join="--abs")]
    expected = [convolve(image, each) for each in [*FILTERS.values(), kernel]]
    expected.append(abs(convolve(image, FILTERS["edges"])))
    results = run_batch(run, tmp_path, {"a": encode(image)}, lines)

    for result, exact in zip(results, expected, strict=True):
        assert_image(result, exact)


@pytest.mark.long
@pytest.mark.parametrize("maxval", [1, 255, 256, 65535])
def test_the_pipeline_takes_any_size_and_depth(run, tmp_path, maxval):
    sizes = [(1, 1), (1, 70), (70, 1), (23, 25), (24, 48), (32, 33), (1031, 769)]
    images = {f"{w}x{h}": noise(w, h, maxval) for w, h in sizes}
    files = {name: encode(image, maxval) for name, image in images.items()}
    cases = [(name, filter_name) for name in images for filter_name in FILTERS]
    lines = [pipeline(name, f"filter={filter_name}") for name, filter_name in cases]
    results = run_batch(run, tmp_path, files, lines)

    for (name, filter_name), result in zip(cases, results, strict=True):
        assert_image(result, convolve(images[name], FILTERS[filter_name]), maxval)


@pytest.mark.long
def test_each_margin_covers_its_kernel(run, tmp_path):
    image = noise(41, 35, 65535)
    filters = [own_filter(2 * margin + 1, 2 * margin + 1) for margin in range(16)]
    lines = [
        pipeline("a", options, both=f"--margin {margin}")
        for margin, (_, options) in enumerate(filters)
    ]
    results = run_batch(run, tmp_path, {"a": encode(image, 65535)}, lines)

    for (kernel, _), result in zip(filters, results, strict=True):
        assert_image(result, convolve(image, kernel), 65535)


@pytest.mark.long
def test_the_lines_of_the_manual_work(run, tmp_path):
    page = (ROOT / "docs/accelerators.md").read_text(encoding="utf-8")
    lines = re.findall(r"^    (pgm-split .*) > \S+$", page, re.MULTILINE)
    image = noise(60, 50)
    files = {"photo.pgm": encode(image)}
    blurred, edges, moved = run_batch(run, tmp_path, files, lines)

    assert_image(blurred, convolve(image, FILTERS["blur"]))
    assert_image(edges, abs(convolve(image, FILTERS["edges"])))
    assert_image(moved, convolve(image, np.ones((1, 11)) / 11))


@pytest.mark.long
def test_blocks_overlap_and_join_to_the_same_image(run, tmp_path):
    cases = [
        (1, 1, 255, 4),
        (45, 70, 65535, 5),
        (40_001, 3, 65535, 0),
        (3, 5000, 255, 4),
        (7, 40, 300, 15),
        (64, 64, 9, 0),
    ]
    files, lines, expected = {}, [], []
    for width, height, maxval, margin in cases:
        image, name = noise(width, height, maxval), f"{width}x{height}"
        files[name] = encode(image, maxval)
        files[f"{name}.blocks"] = blocks_of(image, margin)
        join = f"pgm-join --size {name} --maxval {maxval} --margin {margin}"
        lines += [f"pgm-split --margin {margin} < {name}", f"{join} < {name}.blocks"]
        expected += [(0, b"", files[f"{name}.blocks"]), (0, b"", files[name])]
    results = run_batch(run, tmp_path, files, lines)

    assert [(each.status, each.stderr, each.stdout) for each in results] == expected


@pytest.mark.long
def test_join_rounds_and_limits(run, tmp_path):
    values = [0, -0.0, 1e-40, 0.4999, 0.5, 1.5, 254.4, 255.5, 65534.5, 65536, 3e38]
    image = np.array([values, np.negative(values)], "f4").astype(float)
    join = f"pgm-join --size {len(values)}x2"
    lines = [f"{join} < a", f"{join} --abs --maxval 65535 < a"]
    narrow, wide = run_batch(run, tmp_path, {"a": blocks_of(image, 4)}, lines)

    assert narrow.stdout == encode(np.floor(image + 0.5).clip(0, 255))
    assert wide.stdout == encode(np.floor(abs(image) + 0.5).clip(0, 65535), 65535)


@pytest.mark.long
@pytest.mark.own_cores(reason="a scratchpad is what limits the memory")
def test_memory_does_not_grow_with_the_height(run):
    size = 1000 * 12_000
    line = (
        f"echo P5 1000 12000 255 > header; head -c {size} /dev/zero | cat header - |"
        "@small pgm-split | @small pgm-join --like header | wc -c"
    )
    count = run(line, "--set", "pe.small.memory=8MiB").check()

    assert int(count) == len("P5\n1000 12000\n255\n") + size


@pytest.mark.long
def test_every_spelling_of_an_image_gives_the_same_blocks(run, tmp_path):
    files = {f"é {index}": content for index, content in enumerate(SPELLINGS)}
    lines = [f"pgm-split '{name}'" for name in files]
    expected = blocks_of(np.frombuffer(AWKWARD, "u1").reshape(2, 3), 4)

    for result in run_batch(run, tmp_path, files, lines):
        assert (result.status, result.err, result.stdout) == (0, "", expected)


@pytest.mark.long
def test_split_says_what_is_wrong_with_an_image(run, tmp_path):
    files = {str(index): content for index, content in enumerate(BAD_IMAGES)}
    results = run_batch(run, tmp_path, files, [f"pgm-split {name}" for name in files])

    for message, result in zip(BAD_IMAGES.values(), results, strict=True):
        assert (result.status, result.stdout) == (1, b""), message
        assert result.err.startswith("pgm-split: ")
        assert message in result.err


@pytest.mark.parametrize(
    "cases", [pytest.param(BAD_COMMANDS, id="few"), long(MORE_BAD_COMMANDS, id="many")]
)
def test_wrong_streams_and_arguments_give_a_message_and_no_image(run, tmp_path, cases):
    files = {"blocks": bytes(8192) + b"\xff" * 8192}
    results = run_batch(run, tmp_path, files, list(cases))

    for (status, message), result in zip(cases.values(), results, strict=True):
        assert (result.status, result.stdout) == (status, b""), message
        assert message in result.err


@pytest.mark.long
def test_a_truncated_image_fails_the_whole_pipeline(run, tmp_path):
    files = {"a": encode(noise(200, 200))[:-1]}
    (result,) = run_batch(run, tmp_path, files, [pipeline("a", "filter=blur")])

    assert result.status == 1
    assert "pgm-split: a: cut short in row 200 of 200\n" in result.err
    assert len(result.stdout) < len(files["a"])


@pytest.mark.long
def test_both_commands_have_help(run, tmp_path):
    names = "pgm-split", "pgm-join"
    results = run_batch(run, tmp_path, {}, [f"{name} --help" for name in names])

    for name, result in zip(names, results, strict=True):
        assert result.check().startswith(f"usage: {name} ")
