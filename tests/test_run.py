"""What run.py installs on computers of each kind. They are simulated, and so is pip."""

import os
import platform
import shutil
import sys
import sysconfig
from importlib import import_module
from types import SimpleNamespace

import pytest

import run
from autoseq import AutoSeqError
from autoseq._cli import display
from autoseq._core import extras

CPU_INDEX, CUDA_INDEX = f"{run.TORCH_INDEX}/cpu", f"{run.TORCH_INDEX}/{run.CUDA_BUILD}"


@pytest.fixture
def computer(tmp_path, monkeypatch):
    """Linux with no GPU, where PyTorch's index answers. `calls` has what was run."""
    this = SimpleNamespace(
        system="Linux",
        machine="x86_64",
        libc=("glibc", "2.36"),
        macos="14.1",
        windows_python="win-amd64",
        pip_has_builds=False,
        index_answers=True,
        pypi_answers=True,
        calls=[],
    )

    def call(command, **_):
        this.calls.append(line := " ".join(command))
        if "--index-url" in line:
            return int(not this.index_answers)
        if "torch==" in line:
            return int(not this.pip_has_builds)
        return int("pip install" in line and not this.pypi_answers)

    (tmp_path / ".venv").mkdir()
    monkeypatch.setattr(run, "VENV", tmp_path / ".venv")
    monkeypatch.setattr(run.subprocess, "call", call)
    monkeypatch.setattr(platform, "system", lambda: this.system)
    monkeypatch.setattr(platform, "machine", lambda: this.machine)
    monkeypatch.setattr(platform, "libc_ver", lambda: this.libc)
    monkeypatch.setattr(platform, "mac_ver", lambda: (this.macos,))
    monkeypatch.setattr(sysconfig, "get_platform", lambda: this.windows_python)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("AUTOSEQ_TORCH", raising=False)
    return this


@pytest.fixture
def cards(tmp_path):
    def report(text):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\nprintf '{text}\\n'\n")
        (tmp_path / "nvidia-smi").chmod(0o755)

    return report


def indexes(computer):
    run.install_torch()
    return [line.split()[-1] for line in computer.calls if "--index-url" in line]


@pytest.mark.parametrize(
    ("system", "report", "wanted"),
    [
        ("Linux", None, [CPU_INDEX]),
        ("Linux", "6.1, 580.95.05", [CPU_INDEX]),
        ("Linux", "8.6, 550.54.14", [CPU_INDEX]),
        ("Linux", "NVIDIA-SMI has failed", [CPU_INDEX]),
        ("Linux", "6.1, 580.95.05\n7.5, 580.95.05", []),
        ("Windows", None, []),
        ("Windows", "8.9, 581.29\r", [CUDA_INDEX]),
        ("Darwin", None, []),
    ],
)
def test_the_build_of_torch_suits_the_computer(computer, cards, system, report, wanted):
    computer.system, computer.machine = system, "arm64" if system == "Darwin" else "x86_64"
    if report:
        cards(report)
    assert indexes(computer) == wanted


def test_the_cpu_build_can_be_chosen_beside_a_gpu(computer, cards, monkeypatch):
    cards("9.0, 580.95.05")
    monkeypatch.setenv("AUTOSEQ_TORCH", "cpu")
    assert indexes(computer) == [CPU_INDEX]


def test_a_build_that_pip_finds_by_itself_spares_the_index(computer):
    computer.pip_has_builds = True
    assert indexes(computer) == []


def test_an_index_that_fails_is_asked_once_and_pypi_takes_over(computer, capsys):
    computer.index_answers = False
    run.add_extras(["train"])
    assert "--retries 0" in computer.calls[-2]
    assert "2.6 GB of CUDA libraries" in capsys.readouterr().err
    assert "torch>=" in computer.calls[-1]


def test_autoseq_is_set_up_without_torch_and_the_tools_with_it(computer):
    for needs_tools in (False, False):
        run.set_up(needs_tools)
    assert computer.calls[-1].endswith("-c requirements/dev.txt -e .")
    assert not any("torch==" in line for line in computer.calls)
    for needs_tools in (True, False, True):
        run.set_up(needs_tools)
    assert computer.calls[-1].endswith("-r requirements/dev.txt -e .")
    assert "torch==" in computer.calls[-2]
    assert sum(" -e " in line for line in computer.calls) == 2


def test_an_extra_is_added_at_its_pin_and_follows_changed_pins(computer, tmp_path, monkeypatch):
    shutil.copy(run.ROOT / "pyproject.toml", tmp_path)
    monkeypatch.setattr(run, "ROOT", tmp_path)
    monkeypatch.setattr(run, "PINS", tmp_path / "pins.txt")
    run.PINS.write_text("pyarrow==1.0\n")
    run.add_extras(["parquet"])
    assert " -c pins.txt pyarrow>=" in computer.calls[-1]
    run.PINS.write_text("pyarrow==2.0\n")
    run.set_up(needs_tools=False)
    assert computer.calls[-1].endswith("-c pins.txt -e .[parquet]")


def test_a_running_command_has_run_add_its_extra(tmp_path, monkeypatch):
    script = tmp_path / "run.py"
    script.write_text("import sys; open(sys.path[0] + '/added.py', 'w').write(f'A = {sys.argv}')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(extras.EXTRAS, "parquet", ("added",))
    monkeypatch.setenv("AUTOSEQ_RUN_SCRIPT", str(script))
    with pytest.raises(AutoSeqError, match="pip install"):  # it never touches another environment
        extras.require_extra("Reading it", "parquet")
    monkeypatch.setattr(sys, "prefix", str(tmp_path / ".venv"))
    extras.require_extra("Reading it", "parquet")
    assert import_module("added").A[1:] == ["--add", "parquet"]


def test_a_failed_install_is_tried_again(computer):
    computer.pypi_answers = False
    for _ in range(2):
        with pytest.raises(SystemExit, match="2"):
            run.set_up(needs_tools=False)


@pytest.mark.parametrize(
    ("facts", "named"),
    [
        ({"system": "Darwin"}, "Intel Macs"),
        ({"system": "Darwin", "machine": "arm64", "macos": "13.6"}, "macOS before 14"),
        ({"system": "Windows", "windows_python": "win-arm64"}, "ARM or 32-bit"),
        ({"machine": "armv7l"}, "Linux on armv7l"),
        ({"libc": ("", "")}, "Alpine"),
        ({"libc": ("glibc", "2.17")}, "glibc 2.28"),
    ],
)
def test_a_platform_without_torch_is_named_and_gets_all_else(computer, capsys, facts, named):
    vars(computer).update(facts)
    with pytest.raises(SystemExit, match="2"):
        run.add_extras(["train"])
    assert named in capsys.readouterr().err
    assert computer.calls[-1].endswith("--disable-pip-version-check -e .")


def test_a_python_newer_than_the_pins_is_refused(computer, capsys, monkeypatch):
    monkeypatch.setattr(run, "NEWEST_PYTHON", (3, sys.version_info.minor - 1))
    with pytest.raises(SystemExit, match="2"):
        run.set_up(needs_tools=False)
    assert "PYTHON=python3.12 ./run" in capsys.readouterr().err


def test_windows_runs_the_command_from_scripts(computer, monkeypatch):
    computer.system = "Windows"
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(run.signal, "signal", lambda *_: None)
    program = run.VENV / "Scripts/autoseq"
    program.parent.mkdir()
    program.touch(0o755)
    with pytest.raises(SystemExit, match="0"):
        run.main(["autoseq", "demo"])
    assert computer.calls[-1] == f"{program} demo"
    assert display.program() == "py run.py autoseq"
