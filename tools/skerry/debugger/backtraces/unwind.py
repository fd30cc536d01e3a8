# SPDX-License-Identifier: GPL-2.0-or-later
"""Walks a stack from the innermost frame outwards, however damaged it is."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from elftools.dwarf.callframe import RegisterRule
from elftools.dwarf.dwarf_expr import DWARFExprParser

from ..guest.memory import PAGE
from ..layouts import Reader
from ..probe import AccessError
from .elf_code import REGISTERS, RIP, RSP, RULE_AT_ENTRY, STRUCTS, Code, Rule
from .frames import WORD

MOST_FRAMES = 1 << 15
# A stack that has overflowed can hold half a million. After so many, we leap.
FRAMES_PER_LEAP = 1 << 10
# Bytes of stack in which to look for the next frame, once the trail is lost
SEARCH_SIZE = 16 << 10

WORD_MASK = (1 << 64) - 1


class Frame(NamedTuple):
    address: int
    is_return: bool = False  # if not, the address is of what was to run next
    is_guess: bool = False  # it, or a frame within it, was found by searching
    leap: int = 0  # the bytes of stack before it whose frames are left out

    @property
    def instruction(self) -> int:
        """An address within the instruction at which it stands."""
        return self.address - self.is_return


class _NoRuleError(Exception):
    """Nothing that we can follow says where the caller is."""


class Unwinder:
    def __init__(self, files: Sequence[Code], read: Reader) -> None:
        self._files, self._read = files, read
        self._rule_at = cache(self._find_rule)
        self._follows_call = cache(lambda at: any(f.follows_call(at) for f in files))
        self._ends_handler = cache(lambda at: any(f.ends_handler(at) for f in files))
        self._ends_thread = cache(lambda at: any(f.ends_thread(at) for f in files))

    def frames(self, registers: Mapping[str, int]) -> Iterator[Frame]:
        values = [registers[name] for name in REGISTERS]
        frame = Frame(values[RIP])
        for count in range(1, MOST_FRAMES):
            yield frame
            if self._ends_thread(frame.address):
                return
            rule = self._rule_at(frame.instruction)
            if rule and rule.registers[RIP].type == RegisterRule.UNDEFINED:
                return
            if rule and (caller := self._caller(rule, values)):
                values = caller if count % FRAMES_PER_LEAP else self._leap(rule, caller)
                leap = values[RSP] - caller[RSP]
                is_return = not rule.is_signal and not self._ends_handler(values[RIP])
                frame = Frame(values[RIP], is_return, frame.is_guess, leap)
            elif self._search(values):
                frame = Frame(values[RIP], is_return=True, is_guess=True)
            else:
                return

    def _find_rule(self, address: int) -> Rule | None:
        for file in self._files:
            if address in file:
                rule = file.rule_at(address)
                return rule if rule and RIP in rule.registers else None
        # A call through a bad pointer has left its return address on top.
        return RULE_AT_ENTRY

    def _word(self, address: int) -> int:
        return int.from_bytes(self._read(address, WORD), "little")

    def _caller(self, rule: Rule, values: list[int]) -> list[int] | None:
        """Its registers, unless they cannot be right."""
        try:
            caller = self._apply(rule, values)
        except (AccessError, _NoRuleError):
            return None
        is_called = caller[RSP] > values[RSP] and (
            self._follows_call(caller[RIP]) or self._ends_handler(caller[RIP])
        )
        is_interrupted = rule.is_signal and caller[RIP] != values[RIP]
        return caller if is_called or is_interrupted else None

    def _apply(self, rule: Rule, values: list[int]) -> list[int]:
        if rule.cfa.expr is not None:
            cfa = self._evaluate(rule.cfa.expr, values)
        elif rule.cfa.reg is not None and rule.cfa.offset is not None:
            cfa = values[rule.cfa.reg] + rule.cfa.offset
        else:
            raise _NoRuleError
        return self._restore(rule, values, cfa)

    def _restore(self, rule: Rule, values: list[int], cfa: int) -> list[int]:
        caller = values.copy()
        caller[RSP] = cfa
        how: Any  # its `type` decides that of its `arg`
        for number, how in rule.registers.items():
            if number > RIP:
                continue
            if how.type == RegisterRule.OFFSET:
                caller[number] = self._word(cfa + how.arg & WORD_MASK)
            elif how.type == RegisterRule.EXPRESSION:
                caller[number] = self._word(self._evaluate(how.arg, values))
            elif how.type == RegisterRule.REGISTER:
                caller[number] = values[how.arg]
        return caller

    def _evaluate(self, expression: list[int], values: list[int]) -> int:
        """Those of userland/posix/entry.S, and GCC's for a realigned stack."""
        value = 0
        for step in DWARFExprParser(STRUCTS).parse_expr(expression):
            name = step.op_name.removeprefix("DW_OP_")
            if name == "deref":
                value = self._word(value)
            elif name == "const4u":
                value = step.args[0]
            elif name.startswith("breg") and name[4:].isdigit():
                value = values[int(name[4:])] + step.args[0] & WORD_MASK
            else:
                raise _NoRuleError
        return value

    def _position(self, word: int, page: int) -> int | None:
        try:
            offset = self._read(page, PAGE).find(word.to_bytes(WORD, "little"))
        except AccessError:
            return None
        return page + offset if offset >= 0 else None

    def _leap(self, rule: Rule, caller: list[int]) -> list[int]:
        """To where a recursion has made the same call, in the page that it began in."""
        page, found = caller[RSP] - caller[RSP] % PAGE, None
        step = PAGE
        while step >= PAGE:
            if position := self._position(caller[RIP], page + step):
                page, found, step = page + step, position, step * 2
            else:
                step //= 2
        if found is None or rule.cfa.expr is not None:
            return caller
        return self._restore(rule, caller, found + WORD)

    def _search(self, values: list[int]) -> bool:
        """Go on from the next word on the stack that could be a return address."""
        for at in range(values[RSP], values[RSP] + SEARCH_SIZE, WORD):
            try:
                word = self._word(at)
            except AccessError:
                return False
            if self._follows_call(word):
                values[RIP], values[RSP] = word, at + WORD
                return True
        return False
