# SPDX-License-Identifier: GPL-2.0-or-later
"""The request accelerators: the `offload` command, and the library from inside."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from skerry.checking.offload_jobs import (
    Job,
    fft1d,
    indices,
    md_knn,
    reals,
    spmv,
    stencil,
)
from support.commands import Result, Run
from support.guest import run_guest_tests
from support.sweeps import request_timing, seeds


class Desk:
    """The files of a run, in a directory that goes in and comes back."""

    def __init__(self, run: Run, tmp_path: Path) -> None:
        self._run = run
        self.given = tmp_path / "given"
        self.got = tmp_path / "got"
        self.given.mkdir()
        self._count = 0

    def words(self, job: Job) -> str:
        """Write a job's inputs, and return its arguments but for the output."""
        words = [job.words]
        for array in job.inputs:
            self._count += 1
            array.tofile(self.given / f"in{self._count}")
            words.append(f"in{self._count}")
        return " ".join(words)

    def run(self, lines: list[str], *options: str) -> Result:
        (self.given / "script").write_text("\n".join(lines) + "\n")
        copies = ["--add", "given:desk", "--get", "desk:got"]
        return self._run("cd desk; shell script", *copies, *options)

    def read(self, name: str) -> bytes:
        return (self.got / name).read_bytes()

    def new_files(self) -> set[str]:
        before = {path.name for path in self.given.iterdir()}
        return {path.name for path in self.got.iterdir()} - before


@pytest.fixture
def desk(run: Run, tmp_path: Path) -> Desk:
    return Desk(run, tmp_path)


def check_jobs(desk: Desk, jobs: list[Job], *options: str, end: str = "") -> None:
    lines = [f"offload {desk.words(j)} -o out{n} {end}" for n, j in enumerate(jobs)]
    desk.run([*lines, "wait"], *options).check()
    for number, job in enumerate(jobs):
        job.check(desk.read(f"out{number}"))


def check_refusals(
    desk: Desk, refusals: list[tuple[str, int, str]], *options: str
) -> None:
    """Each leaves the old output and no other file, and the accelerator free."""
    (desk.given / "out").write_text("old")
    lines = [f"offload {words} 2>&1; echo status $?" for words, _, _ in refusals]
    output = desk.run([*lines, "lspe"], *options).check()
    *reports, pes = re.split(r"(?<=status \d\n)", output)

    for (words, status, message), report in zip(refusals, reports, strict=True):
        assert message in report, words
        assert report.startswith("offload: ")
        assert report.endswith(f"status {status}\n"), words
    assert (desk.read("out"), desk.new_files()) == (b"old", set())
    accelerators = [line for line in pes.splitlines() if " request " in line]
    assert {line.split()[-1] for line in accelerators} == {"(free)"}


def changed(job: Job, area: int, position: int, value: float) -> Job:
    inputs = [array.copy() for array in job.inputs]
    inputs[area].flat[position] = value
    return replace(job, inputs=inputs)


def with_input(job: Job, area: int, array: np.ndarray) -> Job:
    return replace(job, inputs=[*job.inputs[:area], array, *job.inputs[area + 1 :]])


def test_every_batch_size_gives_what_numpy_gives(desk: Desk) -> None:
    jobs = [
        stencil(4, 5, 150, c0=0.25, c1=-1.5),
        md_knn(50, 40, epsilon=0.5, sigma=1.1),
        fft1d(1024),
        spmv(40, 100),
    ]
    lines = [
        f"offload -v --batch {batch} {words} -o out{number}-{batch}"
        for number, words in enumerate(map(desk.words, jobs))
        for batch in ("all", 1, 7)
    ]
    result = desk.run(lines)

    assert (result.status, result.out) == (0, ""), result.err
    for number, job in enumerate(jobs):
        output = desk.read(f"out{number}-all")
        job.check(output)
        assert desk.read(f"out{number}-1") == desk.read(f"out{number}-7") == output
        pattern = rf"{job.words.split()[0]}: steps (\d+), messages (\d+)\n"
        counts = np.array(re.findall(pattern, result.err), int).tolist()
        steps = counts[0][0]
        assert steps > 14
        assert counts == [[steps, 1], [steps, steps], [steps, -(-steps // 7)]]


def test_bad_input_gets_a_message_and_loses_nothing(desk: Desk) -> None:
    signal = desk.words(fft1d(4))
    wild = desk.words(changed(spmv(9, 20), 1, 3, 2**31 - 1))
    grid = desk.words(stencil(3, 3, 3))
    refusals = [
        (f"{wild} -o out", 1, "row 1 has the column 2147483647, but the vector has 20"),
        ("abacus in1 -o out", 1, "abacus: the board has no accelerator of this name"),
        (f"{grid} c0=x -o out", 1, "not a finite number"),
        (f"{signal} fast=1 -o out", 1, "fast"),
        (f"{signal} in1 -o out", 2, "takes 1 input and 1 output, not 2 and 1"),
    ]
    check_refusals(desk, refusals)


@pytest.mark.long
def test_each_kind_of_bad_data_is_named(desk: Desk) -> None:
    matrix, atoms, grid = spmv(9, 20), md_knn(5, 2), stencil(2, 3, 4)
    entries = len(matrix.inputs[0])
    odd = np.zeros(13, np.uint8)
    jobs = [
        (changed(matrix, 1, 0, -1), "row 1 has the column -1"),
        (changed(matrix, 1, 0, 20), "row 1 has the column 20"),
        (changed(matrix, 2, 0, 1), "the first row pointer is 1, and not 0"),
        (changed(matrix, 2, 3, 19), "row pointer 3 decreases from 20 to 19"),
        (changed(matrix, 2, 1, -(2**31)), "decreases from 0 to -2147483648"),
        (changed(matrix, 2, 4, 999), f"pointer 4 is 999, but there are {entries}"),
        (with_input(matrix, 2, indices([0, 5])), "row pointer 1 is 5, but there"),
        (with_input(matrix, 2, indices([0])), "row pointer 0 is 0, but there"),
        (with_input(matrix, 2, indices([])), "values, but no row pointers"),
        (with_input(matrix, 1, indices([0])), f"{entries} values, but 1 columns"),
        (with_input(matrix, 3, odd), "13 bytes are not a whole number of vector"),
        (changed(atoms, 1, 2, 5), "atom 1 has the neighbour 5, but there are 5"),
        (changed(atoms, 1, 2, -1), "atom 1 has the neighbour -1"),
        (changed(atoms, 1, 2, 1), "atom 1 and its neighbour 1 are in the same place"),
        (with_input(atoms, 0, reals(3, 3)), "10 neighbours are not the same number"),
        (with_input(atoms, 0, reals(0)), "for each of 0 atoms"),
        (with_input(atoms, 0, reals(4)), "not a whole number of positions"),
        (replace(atoms, words="md-knn sigma=0"), "not a positive number"),
        (replace(atoms, words="md-knn epsilon=nan"), "not a positive number"),
        (replace(atoms, words="md-knn k=3"), "the options are epsilon and sigma"),
        (fft1d(48), "the number of points, 48, is not a power of two"),
        (with_input(fft1d(1), 0, reals(3)), "not a whole number of points"),
        *(
            (replace(grid, words=f"stencil {words}"), message)
            for words, message in [
                ("", "needs the grid's shape"),
                ("shape=2x3x5", "the grid has 24 cells, and not 2x3x5"),
                (f"shape=2x3x{2**63 + 4}", "the grid has 24 cells"),
                (f"shape=2x3x{2**64}", "a length is too large"),
                ("shape=6x4", "not three lengths"),
                ("shape=2x3x4x1", "not three lengths"),
                ("shape=-2x-3x4", "not three lengths"),
                ("shape=2x3x4 c1=", "not a finite number"),
                ("shape=2x3x4 c1=1e999", "not a finite number"),
                ("shape=2x3x4 c2=1", "the options are shape, c0 and c1"),
                ("shape=2x3x4 c0=" + "0" * 240, "longer than 254 bytes"),
            ]
        ),
    ]
    check_refusals(desk, [(f"{desk.words(j)} -o out", 1, text) for j, text in jobs])


@pytest.mark.long
def test_each_bad_command_line_is_named(desk: Desk) -> None:
    signal = desk.words(fft1d(4))
    refusals = [
        ("", 2, "no accelerator is named"),
        (signal, 2, "takes 1 input and 1 output, not 1 and 0"),
        (f"{signal} -o out -o more", 2, "not 1 and 2"),
        (f"{signal} {'in1 ' * 7} -o out", 2, "at most 8 files"),
        (f"--fast {signal} -o out", 2, "fast"),
        *((f"-b {n} {signal} -o out", 2, "not a positive") for n in (0, -1, 2**64)),
        ("rot13 in1 -o out", 1, "rot13: not a request accelerator"),
        ("fft1d missing -o out", 1, "missing: no such file"),
        ("fft1d . -o out", 1, ".: not a regular file"),
        ("fft1d /dev/zero -o out", 1, "/dev/zero: not a regular file"),
        (f"{signal} -o .", 1, ".: is a directory"),
        (f"{signal} -o ''", 1, "no such file"),
        (f"{signal} -o missing/out", 1, "missing/out: no such file"),
        (f"{signal} -o out/", 1, "out/: not a directory"),
        (f"{signal} -o {'n' * 256}", 1, "file name too long"),
    ]
    check_refusals(desk, refusals)


@pytest.mark.long
def test_an_output_can_be_the_input_a_link_or_a_stream(desk: Desk) -> None:
    job = fft1d(512)
    for name in ("a=b é", "-n", "both"):
        job.inputs[0].tofile(desk.given / name)
    (desk.given / "both").chmod(0o600)
    (desk.given / "link").symlink_to("target")
    lines = [
        "offload fft1d both -o both",
        "offload fft1d './a=b é' -o link",
        "offload -o /dev/stdout fft1d -- -n",
    ]
    result = desk.run(lines)

    assert (result.status, result.err) == (0, "")
    job.check(result.stdout)
    assert desk.read("both") == desk.read("target") == result.stdout
    assert (desk.got / "both").stat().st_mode & 0o777 == 0o600
    assert (desk.got / "link").is_symlink()
    assert desk.new_files() == {"target"}


@pytest.mark.long
def test_empty_and_tiny_inputs_work(desk: Desk) -> None:
    shapes = [(0, 0, 0), (1, 1, 1), (3, 3, 3), (4, 4, 1), (2, 9, 9), (3, 3, 129)]
    jobs = [
        *(stencil(*shape) for shape in shapes),
        *(md_knn(*size) for size in [(0, 0), (3, 0), (2, 1), (40, 32), (40, 33)]),
        *(fft1d(points) for points in (0, 1, 2, 32, 64, 128)),
        *(spmv(*size) for size in [(0, 0), (3, 0), (8, 1), (2, 32), (2, 33)]),
        with_input(spmv(0, 0), 2, indices([])),
    ]
    check_jobs(desk, jobs)


@pytest.mark.long
def test_large_inputs_work(desk: Desk) -> None:
    jobs = [stencil(64, 100, 300), md_knn(1000, 64), fft1d(1 << 20), spmv(9, 500_000)]
    check_jobs(desk, jobs)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(8))
def test_commands_share_the_accelerators(desk: Desk, seed: int) -> None:
    jobs = [
        job
        for n in range(3)
        for job in (
            stencil(12, 20 + n, 40),
            md_knn(200 + n, 40),
            fft1d(2048 << n),
            spmv(300 + n, 400),
        )
    ]
    check_jobs(desk, jobs, *request_timing(seed), end="&")


@pytest.fixture
def dealer(programs: Path) -> list[str]:
    """The options that add the logic of deal.c to the board."""
    logic = programs / "deal.so"
    return ["--set=pe.deal.kind=request", f"--set=pe.deal.logic={logic}"]


@pytest.mark.long
def test_a_users_own_logic_can_have_two_outputs(desk: Desk, dealer: list[str]) -> None:
    (desk.given / "in").write_text("aAbBc")
    desk.run(["offload deal in -o in -o upper"], *dealer).check()

    assert (desk.read("in"), desk.read("upper")) == (b"abc", b"AB")


@pytest.mark.long
def test_a_failure_keeps_all_outputs(desk: Desk, dealer: list[str]) -> None:
    (desk.given / "in").write_text("aAbBc")
    refusals = [
        ("deal beyond= in -o out -o new", 1, "offset 5 of area 0, whose size is 5"),
        ("deal back= in -o out -o new", 1, "stores to area 0, which is an input"),
        ("deal in -o out -o ../desk/out", 1, "../desk/out: named as two outputs"),
        ("deal in -o out -o missing/new", 1, "missing/new: no such file"),
        ("deal in -o out -o /dev/stdin < in", 1, "/dev/stdin: bad file descriptor"),
    ]
    check_refusals(desk, refusals, *dealer)


@pytest.mark.long
def test_a_killed_command_keeps_the_old_output(desk: Desk) -> None:
    (desk.given / "out").write_text("old")
    job = fft1d(256)
    lines = [
        "truncate -s 256M /tmp/big",
        "offload fft1d /tmp/big -o out &",
        f"offload {desk.words(job)} -o short",
        "kill $!; wait $!; echo $?",
        "lspe | grep fft1d",
    ]
    assert re.fullmatch(r"143\n.* \(free\)\n", desk.run(lines).check())
    assert (desk.read("out"), desk.new_files()) == (b"old", {"short"})
    job.check(desk.read("short"))


@pytest.mark.long
def test_a_full_volume_loses_nothing(desk: Desk) -> None:
    (desk.given / "out").write_text("old")
    lines = ["truncate -s 16M /tmp/big", "offload fft1d /tmp/big -o out"]
    result = desk.run(lines, "--set=files.home=8MiB")

    assert (result.status, result.err) == (1, "offload: out: no space left on device\n")
    assert (desk.read("out"), desk.new_files()) == (b"old", set())


@pytest.mark.long
def test_a_board_without_a_pager_is_named_as_the_cause(run: Run) -> None:
    result = run("offload --help; offload fft1d in -o out", "--board", "spm")

    assert result.out.startswith("usage: offload")
    assert result.status == 1
    assert "fft1d: needs the pager" in result.err


@pytest.mark.parametrize("seed", seeds(1, 12))
def test_the_library_from_inside(run: Run, build_dir: Path, seed: int | None) -> None:
    run_guest_tests(run, build_dir, "offload/offloading", *request_timing(seed))
