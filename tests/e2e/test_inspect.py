# SPDX-License-Identifier: GPL-2.0-or-later
"""GDB's `info` commands, on the VPEs that programs/scene.c has put into every wait.

One session for each machine gives all the commands, and the tests read its output.
"""

import re
import subprocess

import pytest

from support.commands import SKERRY, execute
from support.gdb_batch import Session, read_answers, run_gdb, write_script
from support.machines import is_long
from support.sweeps import long

LOOKS = ["info pes", "info vpes", "info waits", "info messages", "info endpoints"]
COMMANDS = [*LOOKS, "info caps", "info derivation", "info page"]
ODD = 'odd "oné"\\n'
ORDER = (
    "(Order) {operation = 7, fruit = PEAR, place = {aisle = -3, shelf = 65}, "
    'note = "ripe", pointer = 0x'
)

STOPS = {
    "before boot": [*LOOKS, "info page $pc", "info caps", "info caps init"],
    "tbreak sys_create_vpe": [*LOOKS, "info caps init"],
    "tbreak settled": [
        *LOOKS,
        *("info caps caller", "info endpoints left", "info endpoints kernel"),
        *("info messages kept", "info derivation send_gate.selector in caller"),
        *("info derivation pager", "info derivation 1024", "info derivation 9999"),
        *("info page settled", "info page $sp", "info page 0x20000", "info page -1"),
        *("info page &untouched[1 << 20] in faulter", "info page order.note in deaf"),
        *("info page 0", "info page", "info page nonsense", "info caps nobody"),
        *("info waits 1", "complete info caps deaf-", "complete info page 0 in kee"),
        *("complete vpe deaf-s", "complete step-message deaf-s"),
        "complete break-syscall exit deaf-s",
        *("up", "info page $sp in deaf", "frame"),
        *(f"help {command}" for command in COMMANDS),
    ],
}

# Both print after the last stop: the clock, and the counts of switches.
LINE = "./scene; ps"

MACHINES = [
    pytest.param(["--cores=2"], id="cores-2"),
    long([], id="cores-all"),
    long(["--cores=1"], id="cores-1"),
    long(["--board=spm", "--cores=2"], id="spm"),
]


@pytest.fixture(scope="session")
def scene(programs):
    return programs / "scene"


@pytest.fixture(scope="module", params=MACHINES)
def gdb(request, scene, tmp_path_factory):
    options = [*request.param, "--seed=1", f"--add={scene}", "-c", LINE]
    end = "continue" if is_long() else "kill"
    return run_gdb(tmp_path_factory.mktemp("inspect"), options, STOPS, end)


@pytest.mark.long
def test_looking_changes_nothing(gdb):
    undisturbed = execute([SKERRY, "run", *gdb.options], gdb.directory).check()
    assert "settled at" in undisturbed
    assert "SWITCHES" in undisturbed
    assert undisturbed in gdb.output


def test_no_report_fails(gdb):
    for stop in STOPS:
        for command in LOOKS:
            assert not re.search("error|examined|incomplete", gdb(command, stop))


# info waits


@pytest.mark.parametrize(
    ("name", "wait"),
    [
        ("caller", "an answer from deaf, which has not read its shop.BUY"),
        ("kept", "an answer from keeper, which has fetched and kept its shop.BUY"),
        ("dropped", "an answer that cannot come: dropper has dropped its message"),
        (
            "spender",
            r"one of: \| an answer from deaf, .* \| "
            r"a credit to send to deaf on endpoint \d+: it has spent 1 credit",
        ),
        (ODD, r"one of: \| a credit .* 2 credits, and no answer is due \| a timer.*"),
        ("early", r"scene or late to activate the receive gate of its send gate \d+"),
        ("listener", r"a message on endpoint \d+, which scene or silent can send"),
        ("seller", r"a message on endpoint \d+, which spinner can send"),
        ("client", "an answer from deaf-server, which has been asked .* OPEN_SESSION"),
        ("next-client", "an answer from deaf-server, which has others to answer .*"),
        ("hopeful", r"deputy to start serving the service at selector \d+"),
        ("left", "data in pipe 1, which right can write"),
        ("poller", "data in pipe 1, which right can write"),
        ("flooder", "room in pipe 3, which only it can read itself"),
        ("parent", "its child baby to end"),
        ("shell", "its child scene to end"),
        ("baby", r"a timer, with 359\d\.\d s to go"),
    ],
)
def test_a_wait_is_explained(gdb, name, wait):
    assert re.fullmatch(f"waits for {wait}", gdb.waits(name))


def test_a_page_fault_and_an_access_behind_it_are_explained(gdb):
    gdb.need("paged")
    address = re.search(
        r"0x\w+(?= of)", gdb("info page &untouched[1 << 20] in faulter")
    )
    assert gdb.waits("faulter") == (
        "waits for an answer from deaf, "
        f"which has not read its page fault at {address[0]} (write)"
    )
    page = (int(address[0], 16) + (1 << 20)) & ~0xFFF
    wait = f"waits for faulter to translate {page:#x} for its READ"
    # On one core, the faulter cannot have been there when the access came.
    parked = "(, which is parked)" + ("" if "--cores=1" in gdb.options else "?")
    assert re.fullmatch(wait + parked, gdb.waits("peeker"))


def test_those_that_do_not_wait_say_what_they_do(gdb):
    assert re.fullmatch(r"runs on PE \d+", gdb.waits("scene"))
    assert gdb.waits("unborn") == "has not been started"
    assert re.fullmatch(
        r"is ready at priority 4, but (spinner has PE \d+ at 5|scene has PE \d+ at 16)",
        gdb.waits("starved"),
    )


def test_cycles_are_marked_and_deadlocks_told_from_them(gdb):
    text = gdb("info waits")
    starred = re.findall(r"^\* (\S+)", text, re.M)
    assert starred == ["patient", "ring-0", "ring-1", "left", "right", "flooder"]
    assert text.splitlines()[-4:] == [
        "Cycle, with a way out: patient -> patient",
        "Deadlock: ring-0 -> ring-1 -> ring-0",
        "Deadlock: left -> right -> left",
        "Deadlock: flooder -> flooder",
    ]


def test_idle_servers_share_one_line(gdb):
    text = gdb("info waits")
    assert re.search(
        r"^Idle servers: init, terminal, fs, (pager, )?pipe, process$", text, re.M
    )
    assert not re.search(r"^. (terminal|fs|pager|pipe|process|host-port) ", text, re.M)


def test_a_kernel_that_is_stopped_in_a_call_is_waited_for(gdb):
    assert gdb("info waits", "tbreak sys_create_vpe").splitlines() == [
        "  The kernel runs on PE 0",
        "  init waits for an answer from the kernel, "
        "which is working on its CREATE_VPE",
    ]
    messages = gdb("info messages", "tbreak sys_create_vpe")
    assert "syscall.CREATE_VPE from init to the kernel: fetched, wants an" in messages
    assert "(CreateVpeCall) {opcode = 12, destination = " in messages
    assert 'and 9 bytes: "host-port"' in messages


@pytest.mark.long
def test_a_kernel_that_is_stopped_in_mid_change_is_shown_as_it_is(tmp_path):
    looks = [*LOOKS, "info page 0x400000 in 1", "info caps 1", "info derivation 0 in 1"]
    places = ["space_create", "cap_create_root", "binding_create", "dtu_evict"]
    places += ["dtu_swap", "cap_delete", "send_notice", "vpe_destroy"]
    stops = {f"tbreak {place}": looks for place in places}
    gdb = run_gdb(tmp_path, ["--seed=1", "--cores=1", "-c", "ls | cat"], stops, "kill")
    assert len(re.findall("hit Temporary breakpoint", gdb.output)) == len(places)
    assert (
        gdb("info page 0x400000 in 1", "tbreak space_create") == "init has no memory.\n"
    )
    for (stop, command), answer in gdb.answers.items():
        if "has no capability at selector 0" not in answer:
            assert not re.search("error|examined|Deadlock", answer), (stop, command)


@pytest.mark.long
def test_the_terminal_is_waited_for(terminal, scene, tmp_path):
    script = write_script(tmp_path, {"tbreak settled": ["info waits"]}, "kill")
    session = terminal("debug", f"--add={scene}", "-c", "cat | ./scene 1", *script)
    assert session.wait() == 0
    gdb = Session([], tmp_path, "", read_answers(tmp_path))
    assert gdb.waits("cat") == "waits for input from the terminal"
    assert "its child cat or scene to end" in gdb.waits("shell")
    assert "Deadlock: ring-0 -> ring-0\n" in gdb("info waits")


@pytest.mark.long
def test_a_server_that_is_not_the_builds_own_gets_a_plain_line(
    scene, build_dir, tmp_path
):
    other = tmp_path / "other-pipe"
    own = build_dir / "servers/pipe/pipe"
    notes = subprocess.check_output(["readelf", "--notes", own], text=True)
    build_id = bytes.fromhex(notes.partition("Build ID:")[2].split()[0])
    other.write_bytes(own.read_bytes().replace(build_id, build_id[::-1]))
    other.chmod(0o755)
    manifest = 'extends = "default"\n[program.pipe]\nfile = "other-pipe"\n'
    (tmp_path / "other.toml").write_text(manifest)
    options = ["--seed=1", "--manifest=other.toml", f"--add={scene}", "-c", "./scene"]
    gdb = run_gdb(tmp_path, options, {"tbreak settled": ["info waits"]}, "kill")
    assert gdb.waits("left") == (
        "waits for an answer from pipe, which has fetched and kept its file.NEXT_IN"
    )
    assert gdb.waits("pipe") == "waits for a request from a client"


@pytest.mark.long
def test_a_deadlock_of_256_vpes_is_found(scene, tmp_path):
    options = ["--seed=1", f"--add={scene}", "-c", "./scene 256"]
    gdb = run_gdb(tmp_path, options, {"tbreak settled": LOOKS}, "kill")
    ring = " -> ".join(f"ring-{number % 256}" for number in range(257))
    assert gdb("info waits").splitlines()[-1] == f"Deadlock: {ring}"
    assert gdb("info messages").count(ORDER) == 256


# The tables


def test_pes_and_vpes_agree(gdb):
    pes, vpes = gdb.rows("info pes"), gdb.rows("info vpes")
    assert [row["PE"] for row in pes] == [str(n) for n in range(len(pes))]
    assert pes[0]["VPE"] == "the kernel"
    kinds = [pe["KIND"] for pe in pes]
    assert set(kinds[kinds.index("host-port") + 1 :]) <= {"stream", "request", "stack"}
    on_pes = {row["NAME"]: row["PE"].split()[0] for row in vpes if row["PE"][0] != "-"}
    users = {row["VPE"].split(",")[0]: row["PE"] for row in pes[1:]}
    users.pop("-", None)
    assert on_pes == users

    by_name = {row["NAME"]: row for row in vpes}
    assert by_name["baby"]["PARENT"] == by_name["parent"]["VPE"]
    assert by_name["starved"]["PE"].startswith("- (pinned to ")
    assert by_name["starved"]["PRIORITY"] == "4"
    states = [by_name[name]["STATE"] for name in ("scene", "starved", "unborn")]
    assert states == ["running", "ready", "created"]
    assert by_name[ODD]["STATE"] == (
        "blocked" if by_name[ODD]["PE"] == "-" else "waiting"
    )
    assert re.findall(r"^\* +\d+ +(\S+)", gdb("info vpes"), re.M) == ["scene"]


def test_the_commands_work_before_the_kernel_has_booted(gdb):
    def early(command):
        return gdb(command, "before boot")

    kinds = [row["KIND"] for row in gdb.rows("info pes")]
    pes = gdb.rows("info pes", "before boot")
    assert [row["KIND"] for row in pes] == kinds
    assert {row["STATE"] for row in pes[1:]} == {"free"}
    assert early("info vpes") == "The kernel has not started a VPE yet.\n"
    assert early("info waits") == early("info vpes")
    assert early("info messages") == "There are no messages.\n"
    assert early("info endpoints") == "No endpoint of the kernel is set up.\n"
    assert "in the scratchpad of PE 0." in early("info page $pc")


def test_capabilities_are_listed(gdb):
    rows = gdb.rows("info caps caller")
    assert [row["TYPE"] for row in rows[:3]] == ["vpe", "memory", "quota"]
    assert rows[0]["OBJECT"] == "caller"
    assert rows[1]["OBJECT"].endswith("in caller, read+write+execute")
    assert re.fullmatch(
        r"to deaf, label 0x100, 0 of 1 credit, on endpoint \d+ of caller",
        rows[-1]["OBJECT"],
    )


def test_a_derivation_leads_from_the_root_to_the_copies(gdb):
    def outline(command):
        return re.findall(r"^(.) ( *)(.*?), selector \d+: (\S+)", gdb(command), re.M)

    assert outline("info derivation send_gate.selector in caller") == [
        (" ", "", "scene", "receive-gate"),
        (" ", "  ", "scene", "send-gate"),
        ("*", "    ", "caller", "send-gate"),
    ]
    assert outline("info derivation 1024")[:2] == [
        ("*", "", "scene", "receive-gate"),
        (" ", "  ", "deaf", "receive-gate"),
    ]


def test_a_capability_is_found_by_the_name_of_its_grant(gdb):
    gdb.need("paged")
    grants = {row["GRANT"]: row for row in gdb.rows("info caps caller")}
    assert grants["pager"]["OBJECT"] == "served by pager, open"
    assert grants["pager:session"]["TYPE"] == "session"
    lines = gdb("info derivation pager").splitlines()
    assert lines[0].startswith("  init, selector")
    assert re.search(r"^\* +scene, selector \d+: service", "\n".join(lines), re.M)


def test_endpoints_are_listed_with_their_protocols(gdb):
    rows = gdb.rows("info endpoints left")
    assert [row["TYPE"] for row in rows[:4]] == ["send", "receive"] * 2
    assert rows[0]["PROTOCOL"] == "syscall"
    (pipe,) = (row["DETAILS"] for row in rows if row["PROTOCOL"] == "file")
    assert re.fullmatch(
        r"to endpoint \d+ of pipe, label 0x\w+, 2 of 3 credits, 1 answer due", pipe
    )
    # The calls of the three VPEs that wait to open a session
    assert gdb.rows("info endpoints kernel")[0]["DETAILS"].endswith(" 3 fetched")


# info messages


def message(gdb, title):
    found = re.search(
        rf"^{re.escape(title)}.*\n.*\n((?: .*\n)*)", gdb("info messages"), re.M
    )
    assert found, gdb("info messages")
    return [line.strip() for line in found[1].splitlines()]


def test_messages_of_a_users_own_protocol_are_decoded(gdb):
    (order,) = message(gdb, "shop.BUY from caller to deaf: unread, wants an answer")
    assert order.startswith(ORDER)
    assert "secret" not in order
    assert message(gdb, "shop reply (ERR_NO_SPACE) from seller to spinner")[0].endswith(
        ", price = 42}"
    )


def test_what_does_not_fit_its_protocol_is_shown_as_bytes(gdb):
    assert message(gdb, f"shop.BUY from {ODD} to deaf: unread") == [
        "(Order) {operation = 7, fruit = PEAR}",
        "and 1 byte: fd",
    ]
    assert message(gdb, f"shop.99 from {ODD}") == ["8 bytes: 63 00 00 00 ce fa ed fe"]


@pytest.mark.parametrize(
    ("title", "part"),
    [
        ("file.NEXT_IN from left to pipe: fetched", "size = 1, used = 0"),
        ("process.WAIT from shell to process", "(ProcessRequest) {operation = 5"),
        ("syscall.OPEN_SESSION from client to the kernel", "count = 2}"),
        ("service.OPEN from the kernel to deaf-server: unread", "data_size = 0"),
        ("host.AWAIT_BUTTON from init to host-port", "(HostRequest) {operation = 4"),
    ],
)
def test_messages_of_the_standard_protocols_are_decoded(gdb, title, part):
    assert part in message(gdb, title)[0]


def test_messages_can_be_narrowed_to_a_vpe(gdb):
    titles = re.findall(r"^\S.*", gdb("info messages kept"), re.M)
    assert titles == ["shop.BUY from kept to keeper: fetched, wants an answer"]


@pytest.mark.long
def test_without_debug_information_a_message_is_named_and_shown_as_bytes(
    scene, tmp_path
):
    subprocess.run(["strip", "-g", "-o", tmp_path / "scene", scene], check=True)
    options = ["--seed=1", "--add=scene", "-c", "./scene 2"]
    gdb = run_gdb(tmp_path, options, {"tbreak settled": LOOKS}, "kill")
    (text,) = message(gdb, "shop.BUY from ring-0 to ring-1: unread")
    assert text.startswith("32 bytes: 07 00 00 00 01 00 00 00 fd ff 41")


# info page


def test_a_walk_shows_the_rights_and_the_grant(gdb):
    gdb.need("paged")
    code = gdb("info page settled").splitlines()
    assert [line[0] for line in code[1:5]] == ["3", "2", "1", "0"]
    address, place = re.findall(r"0x\w+", code[5])
    assert (address[-3:], code[4].split()[3][-9:-3]) == (
        place[-3:],
        place[2:-3].zfill(6),
    )
    assert code[5].endswith("in DRAM: read+execute.")
    assert code[6] == "The frame is granted for read."
    assert re.fullmatch(r"It was mapped from selector \d+ of pager\.", code[7])
    assert "read+write.\nThe frame is granted for read+write." in gdb("info page $sp")
    assert "read+execute, helper only." in gdb("info page 0x20000")
    assert gdb("info page 0").endswith("not present\n0x0 of scene is not mapped.\n")
    assert "is outside the address space of scene" in gdb("info page -1")
    assert "of faulter is not mapped" in gdb("info page &untouched[1 << 20] in faulter")


def test_an_address_of_a_scratchpad_is_on_its_pe_or_in_the_swap_area(gdb):
    gdb.need("spm")
    assert re.fullmatch(
        r"(0x\w+) of scene is at \1 in the scratchpad of PE \d\.\n",
        gdb("info page $sp"),
    )
    assert "in DRAM, in the swap area." in gdb("info page order.note in deaf")
    assert gdb("info page 0") == "0x0 of scene is outside its scratchpad.\n"


@pytest.mark.long
def test_a_frame_that_is_mapped_but_not_granted_is_told(scene, tmp_path):
    # The end of the DRAM is a swap area that no VPE of this board uses.
    empty = (7 << 30) // 4096 - 16
    options = ["--seed=1", "--set=dram=7GiB", f"--add={scene}", "-c", "./scene 1"]
    stops = {
        "tbreak settled": [
            "python record = skerry_gdb.machine.system().vpes[9].record",
            "python gdb.set_convenience_variable('record', int(record))",
            "vpe kernel",
            f"set var ((Vpe *)$record)->space.grants = {empty}",
            "vpe 9",
            "info page $sp",
        ]
    }
    gdb = run_gdb(tmp_path, options, stops, "kill")
    assert "read+write.\nThe frame is not granted.\n" in gdb("info page $sp")


# As commands


def test_another_vpes_symbols_leave_the_selected_frame_as_it_is(gdb):
    assert " of deaf is at " in gdb("info page $sp in deaf")
    assert gdb("frame").startswith("#1 ")


@pytest.mark.parametrize(
    ("stop", "command", "error"),
    [
        ("before boot", "info caps", "The kernel holds no capabilities: name a VPE"),
        ("before boot", "info caps init", 'There is no VPE "init"'),
        ("tbreak settled", "info caps nobody", 'There is no VPE "nobody"'),
        ("tbreak settled", "info waits 1", "info waits takes no argument."),
        ("tbreak settled", "info page", "Usage: info page ADDRESS [in VPE]"),
        ("tbreak settled", "info page nonsense", 'No symbol "nonsense"'),
        ("tbreak settled", "info derivation 9999", "scene has no capability at sel"),
    ],
)
def test_a_mistake_is_named(gdb, stop, command, error):
    assert gdb(command, stop).startswith(f"error: {error}")


def test_each_command_has_help_and_completes_the_names_of_vpes(gdb):
    for command in COMMANDS:
        assert f"Usage: {command}" in gdb(f"help {command}")
    assert gdb("complete info caps deaf-") == "info caps deaf-server\n"
    assert gdb("complete info page 0 in kee") == "info page 0 in keeper\n"
    for command in ("vpe", "step-message", "break-syscall exit"):
        assert gdb(f"complete {command} deaf-s") == f"{command} deaf-server\n"
