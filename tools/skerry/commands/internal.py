# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry internal STEP`: what Meson and .ci/run call. It is not for users."""

import os
from collections.abc import Callable
from pathlib import Path

from ..building import packages, requirements
from ..paths import BUILD

# It starts once for each file, and would spend a third of that time looking for
# garbage among its own modules.
START_PYTEST = """
import gc
gc.disable()
import pytest
gc.freeze()
gc.enable()
raise SystemExit(pytest.main())
"""


def _check_packages(*parts: str) -> None:
    packages.check_debian(
        requirements.DEBIAN_BUILD
        + (requirements.DEBIAN_QEMU if "qemu" in parts else ())
        + (requirements.DEBIAN_TESTS if "tests" in parts else ())
    )


def _qemu(output: str, depfile: str, source: str) -> None:
    from ..building import qemu_build

    qemu_build.build(Path(output), Path(depfile), Path(source) if source else None)


def _root_image(tool: str, output: str, busybox: str, *pairs: str) -> None:
    from ..building import root_image

    files = dict(zip(pairs[::2], pairs[1::2], strict=True))
    root_image.build(tool, output, busybox, files)


def _layouts(*files: str) -> None:
    packages.make_importable(requirements.PYTHON_ELF)
    from ..debugger import layouts_build

    layouts_build.build(*map(Path, files))


def _sdk(listing: str, depfile: str, *pairs: str) -> None:
    from ..building import sdk_build

    contents = zip(pairs[::2], pairs[1::2], strict=True)
    sdk_build.build(Path(listing), Path(depfile), contents)


def _assemble(definitions: str, source: str, output: str) -> None:
    from ..stack import assembler, encoding

    assembler.assemble_file(encoding.Encoding(Path(definitions)), source, output)


def _qemu_notices(output: str, source: str) -> None:
    from ..distribution import notices

    notices.collect_qemus(Path(output), Path(source) if source else None)


def _package(output: str, destination: str, qemu_notices: str) -> None:
    from ..distribution import stage

    stage.stage(Path(output), Path(qemu_notices), is_wheel=destination == "wheel")


def _pytest(file: str) -> None:
    python = str(packages.install_python(requirements.PYTHON_TEST) / "python")
    # Without -E, PYTHONDONTWRITEBYTECODE would have pytest compiled for each file.
    command = [
        python,
        "-E",
        "-X",
        f"pycache_prefix={BUILD}/pycache",
        "-c",
        START_PYTEST,
    ]
    if directory := os.environ.pop("SKERRY_JUNIT", None):
        name = Path(file).stem.removeprefix("test_")
        command.append(f"--junitxml={directory}/{name}.xml")
    # suite.py counts the lines that -r asks for.
    os.execv(
        python,
        [*command, "--disable-plugin-autoload", "-q", "-rpfE", "--tb=short", file],
    )


def _install_linters() -> None:
    # clang-tidy reads the headers that tests/workloads/ includes.
    packages.install_debian(requirements.DEBIAN_LINT + requirements.DEBIAN_WORKLOADS)
    print(packages.install_python(requirements.PYTHON_LINT))


def _clang_tidy(*files: str) -> None:
    from ..checking import tidy

    tidy.check(files)


STEPS: dict[str, Callable[..., None]] = {
    "check-packages": _check_packages,
    "qemu": _qemu,
    "root-image": _root_image,
    "layouts": _layouts,
    "sdk": _sdk,
    "assemble": _assemble,
    "qemu-notices": _qemu_notices,
    "package": _package,
    "pytest": _pytest,
    "install-linters": _install_linters,
    "clang-tidy": _clang_tidy,
}


def main(arguments: list[str]) -> int:
    # pip's isolation of a build would reach into our own Python environment.
    os.environ.pop("PYTHONPATH", None)
    STEPS[arguments[0]](*arguments[1:])
    return 0
