# SPDX-License-Identifier: GPL-2.0-or-later
"""Programs on the stack core: pipelines, the supervisor, faults, and the tools."""

import json
import re
import struct

import pytest

from skerry.bench.stack import stack_costs, stack_table
from skerry.description.board import Board
from skerry.stack.assembler import assemble
from skerry.stack.encoding import DEFINITIONS, Encoding
from support.batch import outcomes
from support.commands import ROOT
from support.streams import ROT13, digest, noise
from support.sweeps import long, stream_timing
from support.terminal import CTRL_C, CTRL_D

# What follows it writes the top of the stack, as a cell.
SHOW = "store [0x18000] lit 0x18000 lit 8 lit CALL_WRITE rtu "
EXIT = "lit 0 lit CALL_EXIT rtu"

TIMINGS = [
    pytest.param(stream_timing(1), id="seed"),
    pytest.param([], id="plain"),
    pytest.param(["--parallel"], id="parallel"),
    pytest.param(
        ["--cores=1", "--set=pe.stack.count=2", *stream_timing(3)], id="one-core"
    ),
    *(long(stream_timing(n), id=f"seed-{n}") for n in (0, 2, 4, 5)),
]


@pytest.fixture
def assembled(build_dir, tmp_path):
    """Assembles sources into the directory p, and returns the option that adds it."""
    encoding = Encoding(build_dir / DEFINITIONS)
    (tmp_path / "p").mkdir()

    def make(**sources):
        for name, source in sources.items():
            file = tmp_path / "p" / name
            file.write_bytes(encoding.pack(assemble(encoding, source.encode(), name)))
            file.chmod(0o755)
        return "--add=p"

    return make


def test_a_pipeline_runs_on_two_instruction_sets_and_an_accelerator(run, tmp_path):
    (tmp_path / "f").write_text("Hello, wörld\n")
    stages = "cat f | /stack/upper | /accel/rot13"
    result = run(f"{stages}; {stages} | wc", "--add=f")
    assert result.check().split() == ["URYYB,", "JöEYQ", "1", "2", "14"]


@pytest.mark.thorough
@pytest.mark.parametrize("timing", TIMINGS)
def test_upper_takes_any_place_in_a_pipeline(run, tmp_path, timing):
    data = noise(tmp_path, "data", 200_003)
    capitals = digest(data.upper())
    mixed = digest(data.upper().translate(ROT13))
    cases = {
        "upper <data >out; sha256 <out": capitals,
        "dd if=data bs=997 status=none | upper | sha256": capitals,
        "upper <data | upper | rot13 | upper | upper | sha256": mixed,
        "upper <data >a & upper <data >b & wait; cmp a b; sha256 <a": capitals,
        "upper </dev/null; : | upper; : >empty; upper <empty": "",
        "echo a >log; echo b | upper >>log; cat log": "a\nB\n",
        "upper <data >/dev/null 2>&-": "",
        "upper </dev/zero | head -c 50000 | tr -d '\\0'": "",
        "yes | upper | head -n 2": "Y\nY\n",
        "echo a | @stack upper": "A\n",
        "sh -c 'upper <data | upper | sha256; echo b | exec upper'": capitals + "B\n",
    }
    lines = [line.replace("upper", "/stack/upper") for line in cases]
    found = outcomes(run, lines, "--add=data", *timing)
    assert found == [(text, 0) for text in cases.values()]


@pytest.mark.thorough
def test_upper_answers_each_line_of_a_terminal(terminal):
    session = terminal("run")
    session.expect()
    for end in (CTRL_D, CTRL_C):
        session.send("/stack/upper\rone\r")
        session.expect("ONE\r\n")
        session.send("two\r")
        session.expect("TWO\r\n")
        session.send(end)
        session.expect()
    session.send("exit\r")
    assert session.wait() == 130


@pytest.mark.thorough
@pytest.mark.parametrize("shell", ["shell", "sh"])
def test_both_ways_to_getpid_give_the_shells_number(run, assembled, shell):
    add = assembled(pid=f"load [STACK_PROCESS] {SHOW} lit CALL_GETPID rtu {SHOW}{EXIT}")
    result = run(f"{shell} -c 'p/pid & wait; echo $! >&2'", add)
    assert struct.unpack("<2Q", result.stdout) == (int(result.err),) * 2


@pytest.mark.thorough
def test_a_program_gets_its_arguments_and_gives_its_status(run, assembled):
    source = "lit STACK_ARGUMENTS lit 16 lit CALL_WARN rtu lit 7 lit CALL_EXIT rtu"
    result = run("p/say é '' 'a b'", assembled(say=source))
    assert (result.status, result.stderr) == (
        7,
        struct.pack("<Q", 3) + "é\0\0a b\0".encode(),
    )


@pytest.mark.thorough
def test_standard_input_is_mapped_beyond_the_memory(run, assembled, tmp_path):
    data = noise(tmp_path, "data", 10_000)
    loads = [(8, 0), (1, 4095), (8, 4095), (4, 4101), (2, 9998), (8, 9992), (4, 3)]
    reader = "".join(
        f"load{size % 8 or ''} [STACK_FILE+{at}] {SHOW}\n" for size, at in loads
    )
    blocks = "lit 0x19000 dup lit {} lit CALL_BLOCK rtu lit CALL_WRITE rtu\n"
    reader += f"lit CALL_SIZE rtu {SHOW}" + "".join(map(blocks.format, (1, 2, 3)))
    add = assembled(
        reader=reader + EXIT,
        writer=f"load [STACK_FILE] lit 0x4241 store2 [STACK_FILE+1] load4 {SHOW}{EXIT}",
    )
    line = "sh -c '{ p/reader; head -c 5; } <data; p/writer <>data; head -c 5 data'"
    result = run(line, add, "--add=data")
    changed = data[:1] + b"AB" + data[3:5]
    assert (result.status, result.err) == (0, "")
    assert result.stdout == b"".join(
        [
            *(data[at : at + size].ljust(8, b"\0") for size, at in loads),
            struct.pack("<Q", len(data)),
            data[4096:] + data[:5],
            changed[1:] + bytes(4) + changed,
        ]
    )


FAULTS = {
    "x: lit 1 jump x": ("data stack overflow at 0x10000", 139),
    "dup": ("data stack underflow at 0x10000", 139),
    "x: call x": ("return stack overflow at 0x10000", 139),
    "ret": ("return stack underflow at 0x10000", 139),
    "lit 1 drop .cell 0xee": ("bad opcode 0xee at 0x10010", 132),
    "load": ("out-of-bounds read from 0x0 at 0x10000", 139),
    "load [STACK_PROCESS+9]": ("out-of-bounds read from 0x809 at 0x10008", 139),
    "load [0x3fff9]": ("out-of-bounds read from 0x3fff9 at 0x10008", 139),
    "depth store [STACK_PROCESS]": ("out-of-bounds write to 0x800 at 0x10008", 139),
    "depth store [STACK_DOORBELL]": (
        "out-of-bounds write to 0x80001000 at 0x10008",
        139,
    ),
    "jump STACK_SUPERVISOR": ("out-of-bounds jump to 0x2000", 139),
    "next": ("out-of-bounds jump to 0x40000", 139),
    "rtu": ("data stack underflow at 0x10000", 139),
    "lit 0 lit CALL_READ rtu": ("data stack underflow at 0x10010", 139),
    "lit 8 rtu": ("unknown system call 0x8 at 0x10008", 159),
    "lit 0xefff lit 1 lit CALL_WRITE rtu": (
        "out-of-bounds buffer 0xefff at 0x10018",
        139,
    ),
    "lit 0x3ffff lit 2 lit CALL_READ rtu": (
        "out-of-bounds buffer 0x3ffff at 0x10018",
        139,
    ),
    "lit 0x10000 lit -1 lit CALL_READ rtu": (
        "out-of-bounds buffer 0x10000 at 0x10018",
        139,
    ),
    "lit 0x10000 lit -1 lit CALL_BLOCK rtu": (
        f"out-of-bounds block {2**64 - 1:#x} at 0x10018",
        139,
    ),
    "load4 [STACK_FILE+2]": (
        "read past the end of the mapped file from 0x100000002 at 0x10008",
        139,
    ),
    "depth store [STACK_FILE]": (
        "cannot write the mapped file: bad file descriptor",
        1,
    ),
}


@pytest.mark.thorough
def test_a_fault_ends_the_program_with_a_message(run, assembled, tmp_path):
    (tmp_path / "five").write_text("12345")
    sources = {f"f{n}": source for n, source in enumerate(FAULTS)}
    lines = [f"p/{name} <five" for name in sources]
    found = outcomes(run, lines, assembled(**sources), "--add=five")
    assert [(text.partition("\n")[0], status) for text, status in found] == [
        (f"f{n}: {text}", status) for n, (text, status) in enumerate(FAULTS.values())
    ]


@pytest.mark.thorough
def test_what_cannot_start_or_go_on_says_why(run, assembled, build_dir, tmp_path):
    add = assembled(low=".origin 0 ret", big=".space 0x30001", map="load [STACK_FILE]")
    upper = (build_dir / "userland/stack/upper").read_bytes()
    for name, content in {"cut": upper[:-1], "head": upper[:9]}.items():
        (tmp_path / "p" / name).write_bytes(content)
        (tmp_path / "p" / name).chmod(0o755)
    cases = {
        "p/cut": ("a damaged stack program", 126),
        "sh -c p/head": ("p/head: a damaged stack program", 126),
        "p/low": ("linked at an address that Skerry reserves", 126),
        "p/big": ("too large for the scratchpad", 126),
        "sh -c p/big": ("too large", 126),
        "echo | p/map": ("map: cannot read the mapped file: illegal seek", 1),
        "/stack/upper file": ("usage: upper < FILE", 2),
        f"/stack/upper {'x' * 4090}": ("argument list too long", 126),
        "/stack/upper </home": ("upper: cannot read: is a directory", 1),
        "/stack/upper </dev/urandom": (
            "a stack program can read this device only",
            126,
        ),
        "/stack/upper </dev/zero >full": ("cannot write: no space left on device", 1),
        "@paged /stack/upper": ("cannot start on @paged: it needs a stack core", 126),
        "@stack cat": ("cannot start on @stack: it is no stack program", 126),
        "echo a | confine /stack/upper": ("A", 0),
        "rm /lib/stack-supervisor; /stack/upper": ("needs /lib/stack-supervisor", 126),
    }
    found = outcomes(run, cases, add, "--set=files.home=2MiB")
    for (text, status), (part, expected) in zip(found, cases.values(), strict=True):
        assert (part in text, status) == (True, expected), text


@pytest.mark.thorough
def test_a_board_without_one_says_so(run):
    lines = ["/stack/upper", "sh -c /stack/upper"]
    for text, status in outcomes(run, lines, "--set=pe.stack.count=0"):
        assert "/stack/upper: needs a stack core, and the board has none\n" in text
        assert status == 126


def test_it_comes_after_the_pes_of_a_users_board():
    board = Board("default", ["pe.own.kind=stream"], cores=3)
    assert [group.name for group in board.accelerators][-2:] == ["own", "stack"]
    assert (board.cores, board.accelerators[-1].size) == (3, 1)


@pytest.mark.thorough
@pytest.mark.parametrize("timing", TIMINGS[:3])
def test_a_hostile_supervisor_holds_nothing_up(run, assembled, timing):
    ring = ".origin STACK_SUPERVISOR x: lit {} store [STACK_DOORBELL] jump x"
    supervisors = {
        "spin": ".origin STACK_SUPERVISOR x: jump x",
        "sleep": ring.format("DTU_SLEEP"),
        "note": ring.format("DTU_NOTE+0x100"),
        "external": ring.format("DTU_EXTERNAL"),
    }
    add = assembled(**supervisors, crash=".origin STACK_SUPERVISOR ret")
    use = "cp p/{} /lib/stack-supervisor; "
    line = "cp /lib/stack-supervisor p/good; "
    line += "".join(f"{use.format(name)}/stack/upper & " for name in supervisors)
    line += f"{use.format('crash')}/stack/upper; echo $?; "
    line += f"{use.format('good')}echo a | /stack/upper; kill %1 %2 %3 %4; wait"
    result = run(line, add, "--set=kernel.check=100", *timing)
    assert (result.status, result.out) == (0, "137\nA\n")
    stuck = r"upper \(.*\): stuck: a fault of its supervisor shut its core down\n"
    assert re.fullmatch(stuck, result.err)


@pytest.mark.thorough
def test_the_trace_has_each_trap_and_the_statistics_the_cycles(
    run, assembled, tmp_path
):
    add = assembled(two=f"load [STACK_PROCESS] {EXIT}")
    run("p/two", add, "--seed=0", "--trace=trace", "--stats=stats").check()
    trace = (tmp_path / "trace").read_text()
    pes = json.loads((tmp_path / "stats").read_text())["run"]["pes"]
    number = [pe["kind"] for pe in pes].index("stack")
    trap = rf"pe{number} +trap +two\(\d+\): (.*) cycles=(\d+)"
    first, last = re.findall(trap, trace)
    registers = "pc=0x10010 ir=0x701010b a=0x800 data_depth=0 return_depth=0"
    assert first[0] == f"access mode=user {registers}"
    assert last[0].startswith("system-call mode=user pc=0x10020 ir=0x7 a=0x800 top=0")
    assert re.search(r"two\(\d+\) -> kernel: syscall.EXIT", trace)
    pe = pes[number]
    assert 0 < pe["instructions"] < pe["modelled_busy_ns"] > int(last[1])
    assert pe["logic_calls"] == 0


@pytest.mark.thorough
def test_gdb_shows_the_registers_and_both_stacks(debug, assembled):
    add = assembled(spin="lit 0x11 push lit 0x22 lit 0x33 dup seta x: jump x")
    waiter = "tail -f /dev/null | /stack/upper"
    gdb = debug(
        f"{waiter} & sleep 0.01; p/spin & sleep 0.002; ./subject", add, "--seed=0"
    )
    gdb("break accrue", "continue")
    pes = gdb("info pes")
    row = re.search(r"^(\d+) +stack +stack +256 KiB +16 +running +spin", pes, re.M)
    assert f"The stack core of PE {row[1]}:\n  Mode user, after " in pes
    assert "A 0x33  LB 0xf000  UB 0x3ffff" in pes
    assert "Data stack, top last: 0x22 0x33\n  Return stack, top last: 0x11\n" in pes
    upper = gdb("vpe upper")
    assert "is a stack program, suspended.\n  Mode supervisor" in upper
    assert re.search(r"waits for data in pipe \d+, which tail", upper)
    assert "upper" not in gdb("info threads")
    assert "file.NEXT_IN" in gdb("info messages")
    assert "send" in gdb("info endpoints upper")


@pytest.mark.thorough
def test_the_page_has_the_benchmarks_cycles_and_a_working_example(
    run, assembled, build_dir
):
    page = (ROOT / "docs/stack-core.md").read_text()
    *costs, waits = stack_costs(build_dir / "tests/bench")
    for cost in costs:
        assert f"| {cost.name} | {cost.value} | {cost.poster or ''}" in page, (
            stack_table(costs)
        )
    assert waits.value > costs[-1].value
    example = re.search(r"```asm\n(.*?)```", page, re.S)[1]
    assert run("p/hello", assembled(hello=example)).check() == "Hello\n"
