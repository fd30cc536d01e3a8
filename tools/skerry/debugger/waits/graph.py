# SPDX-License-Identifier: GPL-2.0-or-later
"""Who waits for whom and why, with the cycles among them.

A VPE goes on as soon as any one of its waits ends. So a cycle is a deadlock only
if no wait of its members leads to a VPE that can go on, or to the world outside.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..guest.stalls import is_blocked, is_stalled
from ..guest.system import KERNEL_ELEMENT, System, Vpe
from ..probe import AccessError
from ..wording import listing, printable
from .accelerators import accelerator_waits
from .causes import Finder, Namer, Scene, Stall, waits_of
from .wait import KERNEL, Wait


@dataclass
class Party:
    """A VPE or the kernel. It has either `waits` or a `state`."""

    name: str
    state: str = ""  # follows its name
    waits: list[Wait] = field(default_factory=list)
    is_idle: bool = False  # worth a line only if somebody waits for it

    @property
    def awaited(self) -> set[int]:
        return {each for wait in self.waits for each in wait.on}

    def lines(self) -> list[str]:
        if len(self.waits) > 1:
            texts = [f"    {wait.text}" for wait in self.waits]
            return [f"{self.name} waits for one of:", *texts]
        state = f"waits for {self.waits[0].text}" if self.waits else self.state
        return [f"{self.name} {state}"]


def _kernel(system: System) -> Party:
    if is_blocked(system, system.dtu(KERNEL_ELEMENT)):
        return Party("The kernel", "has nothing to do", is_idle=True)
    return Party("The kernel", f"runs on PE {KERNEL_ELEMENT}")


def _ready(system: System, vpe: Vpe) -> str:
    turn, group = vpe.record.turn, vpe.record.group
    if turn.state != system.layouts["TURN_READY"]:
        return "is ready, and waits for the kernel to give it a PE"
    pes = [turn.home] if turn.home else [pe for pe in system.pes if pe.group == group]
    # A VPE runs as soon as it is restored, before the kernel has noted that.
    users = {pe.number: system.vpes.get(system.dtu(pe.number).vpe) for pe in pes}
    rivals = [
        f"{user} has PE {number} at {user.record.turn.priority}"
        for number, user in users.items()
        if user
    ]
    state = f"is ready at priority {turn.priority}"
    return f"{state}, but {listing(rivals)}" if rivals else state


def _unexplained(stall: Stall) -> Wait:
    if not stall.mask:
        return Wait("an interrupt, and has set no timer")
    # The kernel forgets a watch just before it sends the notice.
    if not _kernel(stall.system).is_idle:
        return Wait("a message, which only the kernel may be about to send", (KERNEL,))
    return Wait("a message that nobody owes it")


def _party(scene: Scene, vpe: Vpe) -> Party:
    system, name = scene.system, str(vpe)
    if not vpe.is_alive:
        wait = Wait("the kernel to release what it held: it has ended", (KERNEL,))
        return Party(name, waits=[wait])
    if vpe.kind == "host-port" or not vpe.dtu:
        return Party(name, "runs no program", is_idle=True)
    dtu = vpe.dtu
    is_waiting = is_stalled(system, vpe)
    explain = accelerator_waits if vpe.is_accelerator else waits_of
    waits = explain(stall := Stall(scene, vpe)) if is_waiting else []
    # Until its start, the helper of a paged VPE serves its creator's accesses.
    if not vpe.is_started and not waits and (is_waiting or not dtu.started):
        # Whoever holds a capability for it can start it, so this leads to nobody.
        return Party(name, "has not been started")
    if is_waiting:
        return Party(
            name, waits=waits or [_unexplained(stall)], is_idle=stall.is_serving
        )
    if vpe.is_suspended:
        return Party(name, _ready(system, vpe))
    return Party(name, f"runs on PE {vpe.element}")


def _parties(scene: Scene) -> dict[int, Party]:
    system = scene.system
    parties = {KERNEL: _kernel(system)}
    for vpe in system.vpes.values():
        if vpe.record.info.state == system.layouts["VPE_DEAD"]:
            continue
        try:
            parties[vpe.id] = _party(scene, vpe)
        except AccessError as error:
            parties[vpe.id] = Party(str(vpe), f"cannot be examined: {error}")
    return parties


Graph = dict[int, list[int]]


def _search(graph: Graph, starts: Iterable[int]) -> dict[int, int]:
    """All that are a step or more away, each with the one before it on the way."""
    before: dict[int, int] = {}
    queue = deque(starts)
    while queue:
        node = queue.popleft()
        for following in graph[node]:
            if following not in before:
                before[following] = node
                queue.append(following)
    return before


def _reversed(graph: Graph) -> Graph:
    result: Graph = {node: [] for node in graph}
    for node, targets in graph.items():
        for target in targets:
            result[target].append(node)
    return result


def _cycles(graph: Graph) -> Iterator[tuple[list[int], set[int]]]:
    """For each set in which all wait for all: a shortest ring, and the set."""
    backwards, seen = _reversed(graph), set[int]()
    for start in graph:
        if start in seen or start not in (before := _search(graph, [start])):
            continue
        ring = [start]
        while before[ring[-1]] != start:
            ring.append(before[ring[-1]])
        members = before.keys() & _search(backwards, [start]).keys()
        seen |= members
        yield [start, *reversed(ring)], members


def _cycle_lines(parties: dict[int, Party], graph: Graph) -> dict[str, set[int]]:
    free = [
        number
        for number, party in parties.items()
        if not party.waits or any(wait.is_open for wait in party.waits)
    ]
    hopeful = {*free, *_search(_reversed(graph), free)}
    found = {}
    for ring, members in _cycles(graph):
        title = "Cycle, with a way out" if ring[0] in hopeful else "Deadlock"
        line = f"{title}: {' -> '.join(parties[each].name for each in ring)}"
        if rest := sorted(members - set(ring)):
            line += f", with {listing(parties[each].name for each in rest)}"
        found[line] = members
    return found


def _needed(parties: dict[int, Party], starts: set[int]) -> set[int]:
    """All whose work these wait for, directly or through others."""
    graph = {
        number: [
            each
            for wait in party.waits
            for each in wait.on
            if each in parties and not wait.is_for_end
        ]
        for number, party in parties.items()
    }
    return set(_search(graph, starts))


def describe_wait(system: System, vpe: Vpe, name: Namer) -> list[str]:
    """What one accelerator waits for. It has no program, and so no file."""
    scene = Scene(system, name, lambda _: None)
    return [printable(line) for line in _party(scene, vpe).lines()]


def describe_waits(system: System, name: Namer, file_of: Finder) -> list[str]:
    """Lines: one for each VPE, with a star if it is in a cycle, then the cycles."""
    if not system.vpes:
        return [system.why_no_vpes]
    parties = _parties(Scene(system, name, file_of))
    graph = {n: sorted(party.awaited & parties.keys()) for n, party in parties.items()}
    cycles = _cycle_lines(parties, graph)
    in_cycle = set[int]().union(*cycles.values())
    shown = {number for number, party in parties.items() if not party.is_idle}
    shown |= in_cycle | _needed(parties, shown)
    lines = [
        f"{'*' if number in in_cycle and not index else ' '} {line}"
        for number in sorted(shown)
        for index, line in enumerate(parties[number].lines())
    ]
    idle = [p.name for n, p in parties.items() if n not in shown and p.waits]
    if idle:
        lines.append(f"Idle servers: {', '.join(idle)}")
    return [printable(line) for line in (*lines, *cycles)]
