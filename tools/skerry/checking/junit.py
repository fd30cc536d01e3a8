# SPDX-License-Identifier: GPL-2.0-or-later
"""The JUnit XML of `skerry test`: a suite for each program, an entry for each case.

Meson's own file has one entry for each program. pytest writes its cases itself, and
those of CMocka are read from its TAP.
"""

import contextlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ElementTree, ParseError, SubElement, parse

TAP_CASE = re.compile(r"^(not )?ok \d+ (- |# SKIP )(.*)", re.MULTILINE)
NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
TOTALS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


class Program(NamedTuple):
    name: str
    seconds: float
    output: str
    report: str  # empty unless it has failed
    own_file: Path | None  # where pytest was to write its cases


def _text(text: str) -> str:
    return NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], text)


def _cases(program: Program) -> Iterator[Element]:
    if program.own_file:
        with contextlib.suppress(FileNotFoundError, ParseError):  # It was killed.
            yield from parse(program.own_file).iter("testcase")
        return
    for failed, kind, name in TAP_CASE.findall(program.output):
        case = Element("testcase", name=_text(name))
        if "SKIP" in kind:
            SubElement(case, "skipped")
        elif failed:
            SubElement(case, "failure").text = _text(program.report)
        yield case


def _count(element: Element) -> None:
    element.set("tests", str(len(element.findall(".//testcase"))))
    for total, tag in TOTALS.items():
        element.set(total, str(len(element.findall(f".//testcase[{tag}]"))))


def _suite(program: Program) -> Element:
    suite = Element("testsuite", name=program.name, time=f"{program.seconds:.3f}")
    suite.extend(list(_cases(program)))
    faults = [*suite.iter("failure"), *suite.iter("error")]
    if program.report and not faults:
        # It has crashed or hung, or lists no cases.
        case = SubElement(suite, "testcase", name=program.name)
        SubElement(case, "error").text = _text(program.report)
    elif not len(suite) and not program.own_file:
        SubElement(suite, "testcase", name=program.name)
    if program.report:
        SubElement(suite, "system-out").text = _text(program.report)
    for case in suite.iter("testcase"):
        case.set("classname", program.name)
    _count(suite)
    return suite


def write(programs: Iterable[Program], file: Path) -> None:
    root = Element("testsuites")
    root.extend([_suite(each) for each in sorted(programs, key=lambda p: p.name)])
    _count(root)
    ElementTree(root).write(file, encoding="utf-8", xml_declaration=True)
