# SPDX-License-Identifier: GPL-2.0-or-later
"""The tables in docs/ are those that the lists in the headers expand to.

SKERRY_UPDATE_DOCS=1 ./skerry test docs    writes them anew.
"""

import ast
import functools
import os
import re
import subprocess

import pytest

from support.commands import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# Of a function, a macro or a type in C
DEFINITION = r"^(\w.*[ *]{0}\(|#define {0}\b|}} {0};)"

ERROR_ROW = '(name, number, text) (number, "`ERR_" #name "`", text)'

# page, heading of the table, header, list, a macro that makes a row a tuple
TABLES = [
    (
        "dtu",
        "Register | Type | Meaning",
        "abi/dtu.h",
        "DTU_REGISTERS",
        '(type, name, text) ("`" #name "`", #type, text)',
    ),
    (
        "dtu",
        "Opcode | Command | Reads | Does",
        "abi/dtu.h",
        "DTU_COMMANDS",
        '(NAME, name, number, reads, text) (number, "`" #NAME "`", reads, text)',
    ),
    (
        "dtu",
        "Opcode | External command | Does",
        "abi/external.h",
        "DTU_EXTERNALS",
        '(NAME, name, number, text) (number, "`" #NAME "`", text)',
    ),
    (
        "dtu",
        "Bit | Event | When",
        "abi/external.h",
        "DTU_EVENTS",
        '(NAME, bit, text) (bit, "`" #NAME "`", text)',
    ),
    (
        "machine",
        "Setting | Default | Lowest | Highest | Meaning",
        "abi/boot.h",
        "KERNEL_SETTINGS",
        '(name, initial, low, high, text) ("`" #name "`", initial, low, high, text)',
    ),
    (
        "counters",
        "Counter | Counts",
        "abi/counters.h",
        "PERF_COUNTERS",
        '(name, text) ("`" #name "`", text)',
    ),
    ("dtu", "Number | Error | Meaning", "abi/error.h", "DTU_ERRORS", ERROR_ROW),
    (
        "machine",
        "Number | Operation | Does",
        "abi/host.h",
        "HOST_OPERATIONS",
        '(NAME, number, text) (number, "`" #NAME "`", text)',
    ),
    (
        "posix",
        "Calls | Differences from Linux",
        "userland/posix/calls.h",
        "POSIX_CALLS",
        '(name, parameters, remark) ("`" #name "`", remark)',
    ),
    (
        "syscalls",
        "Opcode | Call | Arguments | Does",
        "abi/syscall.h",
        "SYSCALLS",
        "(NAME, name, Name, number, data, text) "
        '(number, "`" #NAME "`", ("" NAME##_ARGUMENTS(WORD)), text)',
    ),
    (
        "stack-core",
        "Opcode | Instruction | Cycles | Data stack | Does",
        "abi/stack.h",
        "STACK_INSTRUCTIONS",
        "(NAME, name, opcode, form, cycles, a, b, c, d, effect, text) "
        '(opcode, "`" #name "`", cycles, "`" effect "`", text)',
    ),
    (
        "stack-core",
        "Number | Call | Data stack | Does",
        "abi/stack.h",
        "STACK_CALLS",
        "(NAME, number, effect, text) "
        '(number, "`CALL_" #NAME "`", "`" effect "`", text)',
    ),
    ("syscalls", "Number | Error | Meaning", "abi/error.h", "KERNEL_ERRORS", ERROR_ROW),
]


def expand(header, rows, row):
    source = f"""
        #include "{header}"
        #define WORD(word) #word ", "
        #define ROW{row},
        @ [{rows}(ROW)]
    """
    command = ["gcc", "-E", "-P", "-ffreestanding", "-I", ROOT, "-"]
    expanded = subprocess.check_output(command, input=source, text=True)
    return ast.literal_eval(expanded.rpartition("@")[2].strip())


def merge_alike(rows):
    """One row for all the names that have the same remark."""
    names = {}
    for name, remark in sorted(rows):
        names.setdefault(remark or "None", []).append(name)
    return [(", ".join(alike), remark) for remark, alike in names.items()]


def markdown(heading, rows):
    if heading.startswith("Calls |"):
        rows = merge_alike(rows)
    if isinstance(rows[0][0], int):
        rows = sorted(rows)
    lines = [f"| {heading} |", "|---" * len(rows[0]) + "|"]
    for row in rows:
        cells = (str(cell).removesuffix(", ") for cell in row)
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table[3])
def test_a_table_is_that_of_the_code(table):
    name, heading, *definition = table
    page = ROOT / "docs" / f"{name}.md"
    text = page.read_text(encoding="utf-8")
    fresh = markdown(heading, expand(*definition))
    pattern = re.escape(f"| {heading} |\n") + r"(\|.*\n)*"
    current, count = re.subn(pattern, lambda _: fresh, text)

    assert count == 1
    if os.environ.get("SKERRY_UPDATE_DOCS") == "1":
        page.write_text(current, encoding="utf-8")
    else:
        assert text == current, "run the test with SKERRY_UPDATE_DOCS=1"


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


@functools.cache
def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
        for file, anchor in links:
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken


def test_every_source_file_that_a_page_names_exists():
    folders = "|".join(each.name for each in ROOT.glob("*/") if each.name != "build")
    missing = [
        f"{page.name}: {path}"
        for page in PAGES
        for path in re.findall(rf"`((?:{folders})/[a-z0-9_./-]*S?)`", prose(page))
        if not (ROOT / path).exists()
    ]
    assert not missing


def test_every_function_that_the_thesis_table_names_is_defined_in_its_file():
    """It has them as `file`: `name`, `name`."""
    table = re.findall(r"`(\S+)`: ((?:`\w+`(?:, )?)+)", prose(ROOT / "docs/thesis.md"))
    missing = [
        f"{path}: {name}"
        for path, names in table
        for name in re.findall(r"\w+", names)
        if not re.search(DEFINITION.format(name), (ROOT / path).read_text(), re.M)
    ]
    assert table
    assert not missing


def test_every_page_that_the_code_names_exists():
    sources = [each for each in ROOT.glob("[a-z]*/") if each.name != "build"]
    command = ["grep", "-rohIE", r"docs/[a-z-]+\.md", *sources]
    named = set(subprocess.check_output(command, text=True).split())
    assert not [page for page in named if not (ROOT / page).exists()]


def test_the_readme_leads_to_every_page():
    listed = set(re.findall(r"\((docs/[\w-]+\.md)", prose(ROOT / "README.md")))
    assert listed == {f"docs/{page.name}" for page in PAGES[1:]}
