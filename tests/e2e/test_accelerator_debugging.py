# SPDX-License-Identifier: GPL-2.0-or-later
"""GDB, the report of a hang, the trace and the statistics, on accelerators.

Two shell chains and programs/accelerated.c put them into every wait at once.
"""

import json
import re

import pytest

from support.commands import BACKTRACE, SKERRY, execute
from support.gdb_batch import run_gdb
from support.recordings import Recording, events_of
from support.sweeps import long
from support.terminal import QUIT_KEY

BOARD = ["--set=pe.stuck.kind=request", "--set=pe.stuck.logic=fft1d"]

# Neither `tail` reads or writes anything.
CHAINS = (
    "tail -f /dev/null | rot13 | sha256 | cat & "
    "fft < /dev/zero | ifft | tail -f /dev/null & "
)
SETTLED, ASSISTING = "tbreak settled", "tbreak assist if size == 5"
STOPS = {
    SETTLED: [
        *("info pes", "info vpes", "info waits", "info messages", "info threads"),
        *(f"vpe {name}" for name in ("fft", "ifft", "unborn", "fft1d", "stuck")),
        *("vpe", "info caps fft", "info endpoints fft", "info endpoints assisted"),
        *("info endpoints stuck", "info page areas[1] in fft1d"),
        *("info page areas[0] in stuck", "info page 0x10000 in stuck"),
        *("info page 0x2000 in spinner", "info page 0x2000 in loop"),
    ],
    ASSISTING: ["step-message", "info messages assisted", "step-message assisted"],
}

MACHINES = [
    long(["--seed=1"], id="seed"),
    long(["--seed=2", "--cores=1"], id="cores-1"),
    long(["--seed=0", "--set=kernel.slice=20us"], id="short-slices"),
]


@pytest.fixture(scope="session")
def scene(programs):
    return [*BOARD, f"--add={programs / 'accelerated'}"]


@pytest.fixture(scope="module", params=MACHINES)
def gdb(request, scene, tmp_path_factory):
    options = [*request.param, *scene, "-c", f"{CHAINS} ./accelerated"]
    return run_gdb(tmp_path_factory.mktemp("accelerated"), options, STOPS, "kill")


def test_no_report_fails(gdb):
    for stop, command in gdb.answers:
        assert not re.search("^error:|examined|incomplete", gdb(command, stop), re.M)


# info waits


@pytest.mark.parametrize(
    ("name", "wait"),
    [
        ("rot13", r"waits for data in pipe \d, which tail can write"),
        ("sha256", "waits for input from its neighbour rot13"),
        ("cat", r"waits for data in pipe \d, which sha256 can write"),
        ("fft", "waits for room in the scratchpad of its neighbour ifft"),
        ("ifft", r"waits for room in pipe \d, which tail can read"),
        ("loop", r"waits for data in pipe \d, which only it can write itself"),
        ("assisted", "waits for a request, which accelerated can send"),
        ("fft1d", "waits for a request, which accelerated can send"),
        ("lonely", "waits for a request, which no VPE has a send gate for"),
        (
            "stuck",
            "waits for an answer from accelerated, which has not read its page "
            r"fault at 0x10000000000 \(read\)",
        ),
        ("unborn", "has not been started"),
        ("spinner", r"runs on PE \d+"),
        ("starved", r"is ready at priority 4, but spinner has PE \d+ at 5"),
    ],
)
def test_a_wait_is_explained(gdb, name, wait):
    assert re.fullmatch(wait, gdb.waits(name))


def test_the_poll_of_a_neighbour_is_a_message_but_no_wait(gdb):
    poll = "file.POLL from rot13 to sha256: fetched, wants an answer"
    assert poll in gdb("info messages")
    assert "credit" not in gdb("info waits")
    cycles = re.findall("^(?:Deadlock|Cycle).*", gdb("info waits"), re.M)
    assert cycles == ["Deadlock: loop -> loop"]


@pytest.mark.long
def test_a_timeout_finds_a_deadlock_through_a_pager(run, scene):
    result = run("./accelerated hang", *scene, "--timeout=3")
    report = re.sub(r" \(VPE \d+\)", "", result.err)
    assert result.status == 124
    assert "an answer from stuck, which is working on its job.RUN\n" in report
    assert "Deadlock: accelerated -> stuck -> accelerated\n" in report


@pytest.mark.long
@pytest.mark.parametrize("seed", [[], ["--seed=1"]], ids=["plain", "seed"])
def test_a_timeout_finds_an_accelerator_that_never_rests(run, seed):
    result = run("rot13 < /dev/zero > /dev/null", *seed, "--timeout=3")
    assert result.status == 124
    assert re.search(r"rot13 \(VPE \d+\) runs on PE", result.err)


@pytest.mark.long
def test_the_key_tells_of_a_chain_that_waits_for_the_terminal(terminal):
    session = terminal("run")
    session.expect()
    session.send("rot13 | rot13 | rot13\rpng\r")
    session.expect("cat\r")
    for _ in range(1000):  # The last one may still be committing its output.
        session.send(QUIT_KEY)
        session.expect("skerry: who waits for whom:\r\n")
        report = session.expect("Idle servers")
        waits = re.findall(r"rot13 \(VPE \d+\) waits for input from (\w+ \w+)", report)
        if len(waits) == 3:
            break
    assert waits == ["the terminal", "its neighbour", "its neighbour"]


# The other commands


def test_the_tables_have_the_accelerators(gdb):
    pes = {row["GROUP"]: row for row in gdb.rows("info pes")}
    vpes = {row["NAME"]: row for row in gdb.rows("info vpes")}
    columns = ("KIND", "MEMORY", "STATE", "VPE")
    assert {g: [pes[g][c] for c in columns] for g in ("rot13", "stuck", "spmv")} == {
        "rot13": ["stream", "136 KiB", "running", "spinner"],
        "stuck": ["request", "-", "waiting", "lonely"],
        "spmv": ["request", "-", "free", "-"],
    }
    names = ("spinner", "starved", "loop", "unborn", "fft1d", "stuck")
    assert [(vpes[name]["PE"], vpes[name]["STATE"]) for name in names] == [
        (pes["rot13"]["PE"], "running"),
        ("-", "ready"),
        ("-", "blocked"),
        ("-", "created"),
        (pes["fft1d"]["PE"], "waiting"),
        ("-", "blocked"),
    ]


def test_an_accelerator_is_no_thread(gdb):
    assert '"accelerated"' in gdb("info threads")
    assert not re.search('"(rot13|spinner|stuck)"', gdb("info threads"))
    assert gdb("vpe") == "[Current VPE is accelerated]\n"


def test_vpe_shows_the_ports_of_a_stream_accelerator(gdb):
    writer, reader = gdb("vpe fft"), gdb("vpe ifft")
    assert re.match(r"fft is a stream accelerator of the group fft, on PE \d+", writer)
    assert re.search(
        r"^Phase OUT, with \d+ bytes of input and \d+ bytes to", writer, re.M
    )
    assert re.search("^input +zeros ", writer, re.M)
    assert re.search("^output +neighbour +- +has asked for NEXT_OUT", writer, re.M)
    assert "fft waits for room in the scratchpad of its neighbour ifft\n" in writer
    assert re.search("^input +neighbour ", reader, re.M)
    assert re.search("^output +file +- +has asked for NEXT_OUT", reader, re.M)
    assert re.search(
        r"suspended\.\nPhase SETUP,.*\n.*\ninput +neighbour ", gdb("vpe unborn")
    )


def test_vpe_shows_the_job_of_a_request_accelerator(gdb):
    # 512 points are 8 blocks, and three passes of 4 pairs.
    assert "Phase FETCH, with a job that is done after 20 steps.\n" in gdb("vpe fft1d")
    assert gdb("vpe stuck").splitlines()[:6] == [
        "stuck is a request accelerator of the group stuck, suspended.",
        "Phase FAULT, with a job that has made 0 steps, and an answer due after 3.",
        "Its last step was undone, as it could not read from 0x10000000000.",
        "AREA  ADDRESS        BYTES",
        "0     0x10000000000  8192",
        "1     0x10000003000  8192",
    ]


def test_capabilities_and_endpoints_name_their_protocols(gdb):
    def protocols(name, kind):
        rows = gdb.rows(f"info endpoints {name}")
        return [row["PROTOCOL"] for row in rows if row["TYPE"] == kind]

    assert re.search("session +with terminal", gdb("info caps fft"))
    assert re.search("file +to endpoint 4 of ifft", gdb("info endpoints fft"))
    assert "64 KiB at 0x2000 in ifft, write" in gdb("info endpoints fft")
    assert protocols("assisted", "receive") == ["-", "assist"]
    assert protocols("stuck", "receive") == ["-", "-", "job"]


def test_messages_are_decoded(gdb):
    messages = gdb("info messages")
    assert re.search(
        r"file\.NEXT_OUT from fft to ifft.*\n.*\n +\(FileRequest\)", messages
    )
    assert re.search(
        r"job\.RUN from accelerated to stuck: fetched.*\n.*\n"
        r" +\(JobRequest\) \{operation = 2, inputs = 0, batch = 3, ",
        messages,
    )


def test_info_page_knows_both_kinds(gdb):
    written = gdb("info page areas[1] in fft1d")
    assert re.search(r"0x10000003000 of fft1d is at \w+ in DRAM: read\+write", written)
    assert "The frame is granted for read+write." in written
    assert "of stuck is not mapped." in gdb("info page areas[0] in stuck")
    assert "the DTU's MMU refuses it" in gdb("info page 0x10000 in stuck")
    assert "at 0x2000 in the scratchpad of PE" in gdb("info page 0x2000 in spinner")
    assert "in the swap area" in gdb("info page 0x2000 in loop")


def test_step_message_leads_into_an_accelerator_and_out_again(gdb):
    there = gdb("step-message", ASSISTING)
    assert "[Following a message from accelerated to assisted]\n" in there
    assert "assisted is a stream accelerator of the group rot13" in there
    assert "assisted runs no program, so this is still the sender.\n" in there
    assert re.match(
        r"assist\.PROCESS from accelerated to assisted.*\n.*\n"
        r" +\(AssistRequest\) \{size = 5\}",
        gdb("info messages assisted", ASSISTING),
    )
    back = gdb("step-message assisted", ASSISTING)
    assert "[Following a reply from assisted to accelerated]\n" in back
    assert re.search(r"^#0 .*assist \(", back, re.M)


@pytest.mark.long
@pytest.mark.parametrize("seed", [[], ["--seed=1"]], ids=["plain", "seed"])
def test_a_chain_is_followed_from_its_system_calls(debug, seed):
    gdb = debug("rot13 < /dev/null | sha256 > /dev/null", *seed)
    gdb("break-syscall exit rot13", "break-syscall derive_endpoint rot13")
    assert re.search(r"\[rot13 \(VPE \d+\) calls derive_endpoint\]", gdb("continue"))
    assert "Phase SETUP" in gdb("delete 2", "vpe rot13")
    assert "sys_session_delegate" in gdb("step-message rot13")
    while "to the kernel]" in (text := gdb("step-message rot13")):
        pass
    assert re.search(r"from rot13 \(VPE \d+\) to sha256", text)
    assert "Neither runs a program, so the kernel is selected." in text
    assert re.search(r"\[rot13 \(VPE \d+\) calls exit\]", gdb("continue"))
    assert "Phase EXIT" in gdb("vpe rot13")
    gdb.run_to_end()


@pytest.mark.long
def test_a_page_fault_is_followed_into_the_pager(debug, scene):
    gdb = debug("./accelerated", *scene, "--seed=1")
    gdb("tbreak offload_run", "continue")
    text = gdb("step-message fft1d")
    assert re.search(r"from fft1d \(VPE \d+\) to pager", text)
    assert "pager.FAULT from fft1d" in gdb("info messages pager")
    wait = (
        r"fft1d \(VPE \d+\) waits for an answer from pager .* working on its page fault"
    )
    assert re.search(wait, gdb("info waits"))


@pytest.mark.long
def test_vpe_shows_options_and_a_failure(debug):
    gdb = debug("rot13 colour=red 'a b'", "--seed=1")
    gdb("break-syscall exit rot13", "continue")
    text = gdb("vpe rot13")
    assert "Options: colour=red a b\n" in text
    assert "It has failed: rot13: colour=red: it takes no options\n" in text


@pytest.mark.long
def test_a_program_is_stepped_beside_an_accelerator_that_never_rests(debug):
    gdb = debug("rot13 < /dev/zero > /dev/null & ./subject; kill $!")
    gdb("break subject.c:main", "continue", 'break doorbell_ring if $_vpe("subject")')
    for _ in range(3):
        assert "doorbell_ring" in gdb("continue")
        gdb("stepi 20")


LOOK_EVERYWHERE = """python
from skerry_gdb import machine
gdb.execute("break dtu_swap")
gdb.execute("break dtu_relay")
gdb.execute("break dtu_flush_tlbs")
gdb.execute("break sys_map")
while True:
    gdb.execute("continue", to_string=True)
    if not gdb.selected_inferior().pid:
        break
    vpes = machine.system().vpes.values()
    names = [f"vpe {vpe.id}" for vpe in vpes if vpe.is_accelerator and vpe.is_alive]
    for command in names and ["info waits", "info vpes", "info messages", *names]:
        gdb.execute(command)
end
"""


@pytest.mark.long
@pytest.mark.own_cores(reason="it takes hundreds of stops")
@pytest.mark.parametrize("seed", [[], ["--seed=4"]], ids=["plain", "seed"])
def test_a_busy_machine_never_seems_to_hang(skerry, tmp_path, seed):
    (tmp_path / "script").write_text(LOOK_EVERYWHERE)
    line = "head -c 16384 /dev/zero | rot13 | rot13 | fft > in; offload fft1d in -o out"
    result = skerry("debug", *seed, "-c", line, "--", "-nx", "-batch", "-x", "script")
    assert result.status == 0, result.err
    assert "Phase OUT" in result.out
    assert "Phase FAULT" in result.out
    wrong = "Deadlock|Cycle|examined|cannot come|nobody|linked to none"
    assert not re.findall(f".*(?:{wrong}).*", result.out)


@pytest.mark.long
def test_a_crash_beside_accelerators_has_its_backtrace(skerry, run):
    skerry("cc", SKERRY.parent / "docs/examples/fruit.c", "-o", "fruit").check()
    result = run("./fruit | rot13 | sha256", "--add=fruit")
    ((who, frames),) = BACKTRACE.findall(result.err)
    assert who.startswith("fruit")
    assert "in compare at" in frames


# The trace and the statistics

COSTS = ["--set=pe.rot13.cost=3us", "--set=pe.fft1d.cost=7us"]
TRACED = (
    "region begin chain; echo hi | rot13 | sha256 > /dev/null; region end chain; "
    "./accelerated"
)


def record(directory, scene, trace, *options):
    options += ("--trace", trace, "--stats", "stats", *COSTS, *scene)
    execute([SKERRY, "run", *options, "-c", TRACED], directory).check()
    return Recording(directory / trace, json.loads((directory / "stats").read_bytes()))


@pytest.fixture(scope="module")
def recording(scene, tmp_path_factory):
    options = ("--seed=0", "--trace-kind=message,fault,transfer")
    names = ("rot13", "assisted", "fft1d", "stuck")
    options += tuple(f"--trace-vpe={name}" for name in names)
    return record(tmp_path_factory.mktemp("traced"), scene, "trace", *options)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("message", "rot13 -> sha256: file.NEXT_OUT bytes=48"),
        ("transfer", "rot13 -> sha256: write bytes=3 address=0x2000"),
        ("message", "sha256 -> rot13: file.CLOSE reply bytes=32"),
        ("message", "accelerated -> assisted: assist.PROCESS bytes=8 size=5"),
        ("message", "assisted -> accelerated: assist.PROCESS reply bytes=16"),
        (
            "message",
            "accelerated -> stuck: job.PLAN bytes=336 inputs=1 areas=8192 "
            'options="colour=red loud"',
        ),
        (
            "message",
            "stuck -> accelerated: job.PLAN reply bytes=272 status=ERR_JOB_FAILED",
        ),
        (
            "message",
            "accelerated -> stuck: job.RUN bytes=336 batch=3 "
            'areas="0x10000000000 0x10000003000"',
        ),
        (
            "fault",
            "fft1d -> pager: pager.FAULT bytes=16 access=2 address=0x10000003000",
        ),
        ("fault", "pager -> fft1d: pager.FAULT reply bytes=8"),
    ],
)
def test_the_trace_names_an_event(recording, kind, text):
    assert (kind, text) in recording.lines()


def test_the_statistics_have_the_busy_time_of_the_model(recording):
    def work(counters):
        return counters["logic_calls"], counters["modelled_busy_ns"]

    chain, run = recording.stats["regions"]["chain"], recording.stats["run"]
    faults = sum(text.startswith("fft1d -> pager") for _, text in recording.lines())
    job = recording.vpe(None, "fft1d")
    assert job["page_faults"] == faults > 0
    assert work(job) == (20 + faults, (20 + faults) * 7000)
    assert work(recording.vpe(None, "assisted")) == (2, 6000)
    assert work(recording.vpe("chain", "rot13")) == (1, 3000)
    pes = {pe["group"]: pe for pe in chain["pes"]}
    assert (work(pes["rot13"]), work(pes["fft1d"])) == ((1, 3000), (0, 0))
    for pe in run["pes"]:
        is_accelerator = pe["kind"] in ("stream", "request")
        assert pe["instructions" if is_accelerator else "modelled_busy_ns"] == 0
    for part in ("pes", "vpes"):
        assert sum(work(each)[1] for each in run[part]) == work(run["total"])[1]


@pytest.mark.long
def test_a_link_delay_adds_to_the_busy_time_with_or_without_a_seed(scene, tmp_path):
    def busy_time(*options):
        job = record(tmp_path, scene, "trace", *options).vpe(None, "fft1d")
        return job["modelled_busy_ns"] - 7000 * job["logic_calls"]

    delay = "--set=pe.fft1d.link_delay=500ns"
    assert busy_time() == 0
    # Each of the 8 blocks has 64 loads and a store, and each of 12 pairs 4 accesses.
    assert busy_time(delay) == busy_time(delay, "--seed=3") >= (8 * 65 + 12 * 4) * 1000


@pytest.mark.long
def test_perfetto_gets_a_track_for_each_accelerator(scene, tmp_path):
    trace = record(tmp_path, scene, "trace.json", "--seed=0").trace
    tracks = {
        event["args"]["name"].partition(" (")[2].rstrip(")"): event["tid"]
        for event in json.loads(trace.read_bytes())["traceEvents"]
        if event.get("name") == "thread_name"
    }
    events = {
        (e["tid"], e["ph"], e.get("name", "").partition("(")[0])
        for e in events_of(trace)
    }
    assert {
        (tracks["rot13"], "B", "spinner"),
        (tracks["sha256"], "X", "file.CLOSE"),
        (tracks["stuck"], "B", "lonely"),
        (tracks["fft1d"], "X", "pager.FAULT"),
    } <= events


# ps and lspe


def test_ps_and_lspe_show_the_accelerators(run):
    line = "tail -f /dev/null | rot13 | rot13 & sleep 0.1; ps; lspe"
    lines = [each.split() for each in run(line, "--seed=0").check().splitlines()]
    pes = {words[1]: words for words in lines if words[1].isidentifier()}
    vpes = [words for words in lines if words[2:5] == ["stream", "running", "rot13"]]
    assert pes["spmv"][2:] == ["request", "-", "16", "-", "(free)"]
    assert pes["rot13"][2:5] == ["stream", "136KiB", "16"]
    assert pes["rot13"][6:] == ["rot13", "+1", "suspended"]
    assert [words[1] for words in vpes] == [pes["rot13"][0]] * 2
    activities = {words[5]: words[0] for words in vpes}
    assert activities.keys() == {"waiting", "blocked"}
    assert activities["waiting"] == pes["rot13"][5]
