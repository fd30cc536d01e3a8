# SPDX-License-Identifier: GPL-2.0-or-later
"""Board files: what they mean, and what each mistake in one is told."""

import re
from pathlib import Path

import pytest

from skerry.description import board, groups
from skerry.description.board import Board
from skerry.errors import SkerryError
from support.commands import ROOT, Run

LAB = """\
# Caf\xe9's board
extends = "spm"
dram = "3 GiB"

[pe.core]
count = 7

[pe.tiny]
kind = "spm"
memory = "8MiB"
"""

BASE = 'extends = "spm"\n'
NO_STREAMS = [
    f"pe.{name}.count=0" for name in ("rot13", "sha256", "fft", "mul", "ifft", "stack")
]


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def counts(machine: Board) -> dict[str, int]:
    return {group.name: group.size for group in machine.groups}


@pytest.mark.parametrize(
    "text", [LAB, LAB.replace("\n", "\r\n"), "\ufeff" + LAB, LAB.rstrip()]
)
def test_a_board_changes_only_the_keys_that_it_names(text: str) -> None:
    Path("my läb.toml").write_bytes(text.encode())
    lab = Board("my läb.toml")
    assert counts(lab) == {"core": 7, "large": 2, "tiny": 1}
    assert (lab.dram, lab.groups[0].memory) == (3 << 30, 128 << 20)
    groups = [word for word in lab.qemu_options() if word.startswith("skerry-pes,")]
    assert groups[-1] == (
        "skerry-pes,name=tiny,kind=spm,count=1,memory=8M,endpoints=32,headers=1024"
    )


def test_extends_starts_beside_the_file_and_errors_name_the_base() -> None:
    Path("boards").mkdir()
    Path("boards/a.toml").write_text('extends = "b.toml"\npe.core.count = 9')
    Path("boards/b.toml").write_text(BASE + "pe.core.headers = 64")
    assert Board("boards/a.toml").groups[0][2:6] == (9, 128 << 20, 32, 64)

    Path("boards/b.toml").write_text(BASE + "pe.core.headers = 1")
    with pytest.raises(SkerryError, match=r"^boards/b\.toml: pe\.core\.headers: is 1,"):
        Board("boards/a.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "drams = 1", "drams: unknown key; the keys are counters, dram, files,"),
        (BASE + "dram = 2", 'dram: is 2, but must be a size like "64MiB"'),
        (BASE + 'dram = "2GB"', 'dram: is "2GB", but must be a size like'),
        (BASE + 'dram = "65GiB"', "dram: is 65GiB, but must be from 32 MiB to 64 GiB"),
        (BASE + "kernel = 1", "kernel: is 1, but must be a table"),
        (
            BASE + 'kernel.memory = "8MiB"',
            "kernel.memory: is 8MiB, but must be from 80",
        ),
        (BASE + "kernel.slice = 1", "kernel.slice: is 1, but must be a duration like"),
        (BASE + 'kernel.slice = "0.5ms"', 'kernel.slice: is "0.5ms", but must be a'),
        (BASE + 'kernel.slice = "1MiB"', 'kernel.slice: is "1MiB", but must be a'),
        (
            BASE + 'kernel.slice = "9us"',
            "kernel.slice: is 9us, but must be from 10 us to 1 s",
        ),
        (
            BASE + 'kernel.idle_delay = "0s"',
            "kernel.idle_delay: is 0s, but must be from 1 ns",
        ),
        (
            BASE + "kernel.vpes = 1025",
            "kernel.vpes: is 1025, but must be from 2 to 1024",
        ),
        (
            BASE + "kernel = { vpes = 33, headers = 64 }",
            "kernel.vpes: is 33, but the kernel's 64 headers allow only 32",
        ),
        (BASE + 'kernel.swap = "1KiB"', "kernel.swap: is 1 KiB, not a multiple of 4"),
        (
            BASE + 'kernel.swap = "63GiB"',
            "kernel.swap: is 63 GiB, but dram leaves only 62 GiB",
        ),
        (
            BASE + "pe.core.count = 0\npe.large.count = 0",
            "pe.core.count: a board needs at least one x86 core",
        ),
        (BASE + 'files.tmp = "1MiB"', "files.tmp: unknown key"),
        (BASE + "pe.core.count = true", "pe.core.count: is true, but must be a whole"),
        (BASE + "pe.core.count = -1", "pe.core.count: is -1, but must be from 0"),
        (BASE + "pe.core.count = 252", "pe.core.count: the board has 254 user PEs"),
        (BASE + 'pe.core.kind = "arm"', 'pe.core.kind: is "arm", but must be "spm"'),
        (BASE + 'pe.core.memory = "8193KiB"', "pe.core.memory: is 8193 KiB, not a"),
        (BASE + 'pe.x.kind = "spm"', "pe.x.memory: is missing"),
        (BASE + '[pe."a,b"]', "pe.a,b: a group's name is up to 23"),
        (BASE + "[pe.kernel]", "pe.kernel: this name belongs to"),
        (BASE + "[[pe]]", "pe: is a list, but must be a table"),
        (BASE + "dram = 2GiB", "is not valid TOML: Expected newline or end of doc"),
        ("", "dram: is missing"),
        ('extends = "big"', 'extends: no board is called "big"; give default, spm'),
        ('extends = "no.toml"', "extends: there is no file no.toml"),
        ('extends = "lab.toml"', "extends: lab.toml extends itself"),
        pytest.param("#" * (2 << 20), "is larger than 1 MiB", id="huge"),
    ],
)
def test_a_mistake_names_file_key_and_cause(text: str, message: str) -> None:
    Path("lab.toml").write_text(text)
    with pytest.raises(SkerryError, match="^" + re.escape(f"lab.toml: {message}")):
        Board("lab.toml")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("dram", '"dram" is not KEY=VALUE'),
        ("pe.core.count=many", 'pe.core.count: is "many", but must be a whole'),
        (
            "pe.cores.count=3",
            "pe.cores.kind: is missing, and a new group needs one; "
            "the other groups are core, ",
        ),
        ("pe.core.size=3", "pe.core.size: unknown key"),
    ],
)
def test_a_mistake_in_a_setting_names_the_option(setting: str, message: str) -> None:
    with pytest.raises(SkerryError, match="^settings: " + re.escape(message)):
        Board("spm", [setting])


@pytest.mark.parametrize(
    ("cores", "core", "large"),
    [(1, 1, 0), (8, 8, 0), (25, 24, 1), (26, 24, 2), (40, 38, 2)],
)
def test_cores_is_the_total_of_all_groups(cores: int, core: int, large: int) -> None:
    assert counts(Board("spm", cores=cores)) == {"core": core, "large": large}


@pytest.mark.parametrize(
    ("name", "settings", "cores", "swap", "total"),
    [
        ("default", [], None, 8.5, "15872M"),
        ("default", [], 25, 0, "7G"),
        ("default", ["kernel.swap=16GiB"], 25, 0, "7G"),
        ("default", ["kernel.swap=16GiB"], 26, 17, "24G"),
        ("default", ["dram=64GiB"], None, 0, "64G"),
        ("spm", [], 4, 42.5, "45568M"),
        ("spm", ["dram=60GiB"], 4, 4, "64G"),
    ],
)
def test_scratchpad_cores_get_swap_on_top_of_the_dram(
    name: str, settings: list[str], cores: int | None, swap: float, total: str
) -> None:
    without = NO_STREAMS if name == "default" else []
    options = Board(name, settings + without, cores).qemu_options()
    assert options[:4] == ["-append", f"vpes=1024 swap={swap * 2**30:.0f}", "-m", total]


def test_stream_accelerators_and_stack_cores_get_swap_of_their_own() -> None:
    own = 6 * 272 * (256 << 10)
    assert Board("default").qemu_options()[1] == (
        f"vpes=1024 swap={(17 << 29) + own} stream_swap={own}"
    )
    assert Board("default", ["dram=64GiB"]).qemu_options()[1] == "vpes=1024 swap=0"


def test_a_board_of_cores_need_not_know_of_the_default_accelerators() -> None:
    def accelerators(machine: Board) -> list[str]:
        return [group.name for group in machine.accelerators]

    assert accelerators(Board("default", cores=253)) == []
    assert accelerators(Board("default", cores=251)) == ["rot13", "sha256"]
    assert accelerators(Board("default", ["pe.spmv.count=1"], 252)) == ["spmv"]
    with pytest.raises(SkerryError, match="254 user PEs"):
        Board("default", ["pe.spmv.count=1"], 253)

    machine = Board("default", ["pe.fft.kind=spm", "pe.fft.memory=8MiB"])
    assert counts(machine)["fft"] == 1
    assert "fft" not in accelerators(machine)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("pe.fft.cost=0ns", "pe.fft.cost: is 0ns, but must be from 1 ns to 10 ms"),
        ("pe.fft.link_delay=1ms", "pe.fft.link_delay: is 1ms, but must be from"),
        ("pe.fft.memory=4KiB", "pe.fft.memory: is 4KiB, but must be from 12 KiB"),
        ("pe.fft.logic=gone.so", "pe.fft.logic: there is no file"),
        ("pe.fft.headers=64", "pe.fft.headers: unknown key"),
        ("pe.spmv.memory=1MiB", "pe.spmv.memory: unknown key"),
        ("pe.core.cost=1us", "pe.core.cost: unknown key"),
    ],
)
def test_a_mistake_in_an_accelerator_is_named(setting: str, message: str) -> None:
    with pytest.raises(SkerryError, match=re.escape(f"settings: {message}")):
        Board("default", [setting])


def test_the_kernel_gets_its_settings() -> None:
    settings = ["kernel.slice=2ms", "kernel.idle_delay=30 us", "kernel.vpes=9"]
    assert Board("default", settings + NO_STREAMS, 1).qemu_options()[1] == (
        "slice=2000000 idle_delay=30000 vpes=9 swap=0"
    )


@pytest.mark.parametrize(
    ("cores", "settings", "flat"),
    [
        (None, [], 7),
        (1, [], 7),
        (None, ["pe.core.count=1"], 1),  # the others take the six scratchpads
        (4, ["pe.core.count=1"], 4),
    ],
)
def test_programs_that_share_a_paged_core_each_need_dram(
    cores: int | None, settings: list[str], flat: int
) -> None:
    machine = Board("default", [*settings, "dram=32MiB"], cores)
    with pytest.raises(SkerryError, match=f"need {32 + flat * (128 + 8)} MiB$"):
        machine.require_dram(0, 0, 7)


def test_the_limits_are_those_of_the_abi() -> None:
    text = "".join(header.read_text() for header in (ROOT / "abi").glob("*.h"))

    def defined(name: str) -> int:
        pattern = rf"#define {name} \(?(0x[0-9a-f]+|\d+)U?L*(?: << (\d+))?"
        ((number, shift),) = re.findall(pattern, text)
        return int(number, 0) << int(shift or 0)

    limits = {
        "BOOT_MAX_PES": groups.MAX_PES,
        "BOOT_MAX_DRAM": board.MAX_DRAM,
        "PE_NAME_SIZE": groups.MAX_NAME_LENGTH + 1,
        "LAYOUT_PAGE_SIZE": groups.PAGE_SIZE,
        "LAYOUT_MIN_SCRATCHPAD": groups.MIN_SCRATCHPAD,
        "LAYOUT_MAX_SCRATCHPAD": groups.MAX_SCRATCHPAD,
        "DTU_MIN_ENDPOINTS": groups.MIN_ENDPOINTS,
        "DTU_MAX_ENDPOINTS": groups.MAX_ENDPOINTS,
        "DTU_MIN_HEADERS": groups.MIN_HEADERS,
        "DTU_MAX_HEADERS": groups.MAX_HEADERS,
        "SEMAPHORE_MAX_SLOTS": board.MAX_SEMAPHORES,
        "SWAP_PLACES_RATIO": board.PLACES_RATIO,
    }
    assert limits == {name: defined(name) for name in limits}

    settings = text.partition("#define KERNEL_SETTINGS")[2].partition("\n\n")[0]
    rows = re.findall(r"X\((\w+), \w+, (\w+), (\w+),", settings)
    assert {name: (int(low, 0), int(high, 0)) for name, low, high in rows} == {
        **board.DURATIONS,
        "vpes": (board.MIN_VPES, board.MAX_VPES),
        "swap": (0, board.MAX_DRAM),
        "stream_swap": (0, board.MAX_DRAM),
        "check": (0, board.MAX_CHECK),
    }


@pytest.mark.own_cores(reason="it counts them")
def test_the_guest_sees_the_board(run: Run) -> None:
    Path("lab.toml").write_text(LAB)
    listing = run("lspe", "--board", "lab.toml", "--set", "pe.tiny.count=3").check()
    words = listing.split()
    assert [words.count(name) for name in ("core", "large", "tiny")] == [7, 2, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--cores", "0"], 'argument --cores: "0" is not a whole number from 1 to'),
        (
            ["--board=spm", "--cores=2", "--set=kernel.swap=640MiB"],
            "--cores: too few cores to boot: init, terminal, fs, pipe, process, shell "
            "are 6 programs, and with 640 MiB of kernel.swap the cores take 5\n",
        ),
        (
            ["--set", "kernel.vpes=7"],
            "--set: kernel.vpes: is 7, but the host port, init,",
        ),
        (["--set", "dram=1GiB"], "--set: dram: is 1 GiB, but files.home, files.root"),
        (["--set", "pe.core.memory=7MiB"], "--set: pe.core.memory: is 7 MiB, but init"),
        (["--board", "no.toml"], "no.toml: No such file or directory"),
    ],
)
def test_a_board_that_cannot_boot_is_refused(
    run: Run, options: list[str], message: str
) -> None:
    result = run("echo booted", *options)
    assert (result.status, result.out) == (125, "")
    assert result.err.startswith(f"skerry: {message}")


@pytest.mark.own_cores(reason="they are part of the board")
def test_the_smallest_board_runs_a_command(run: Run) -> None:
    least = [
        *("pe.core.memory=8MiB", "pe.core.endpoints=8", "pe.core.headers=64"),
        *("kernel.memory=80MiB", "kernel.headers=64"),
        *("files.home=1MiB", "files.root=1MiB", "dram=48MiB"),
    ]
    options = [f"--set={setting}" for setting in least]
    smallest = ["--board", "spm", "--cores", "1"]
    assert run("echo a > f; cat f", *smallest, *options).check() == "a\n"
    paged = ["--cores", "1", "--set", "dram=162MiB"]
    assert run("echo a > f; cat f", *options, *paged).check() == "a\n"


@pytest.mark.long
@pytest.mark.own_cores(reason="they are part of the board")
def test_the_largest_board_boots(run: Run) -> None:
    assert run("echo booted", "--cores", "253").check() == "booted\n"


@pytest.mark.long
@pytest.mark.parametrize("directory", ["/home", "/tmp"])
def test_there_is_room_for_512_mib(run: Run, directory: str) -> None:
    fill = f"dd if=/dev/zero of={directory}/f bs=1M count=512 2>/dev/null"
    assert run(f"{fill} && stat -c %s {directory}/f").check() == f"{512 << 20}\n"
