# /// script
# requires-python = ">=3.11,<3.15"
# ///
"""Runs a command in the project's own environment, .venv, which it sets up when needed.

./run autoseq demo        on Linux and macOS
py run.py autoseq demo    on Windows
./run --add train         installs an extra now. autoseq does this itself at first use.
"""

# Old Pythons must get as far as the message that names a newer one.
from __future__ import annotations

import hashlib
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PINS = ROOT / "requirements" / "dev.txt"

# These follow from the pins: the Pythons that they have wheels for, and what CUDA 13 needs.
OLDEST_PYTHON, NEWEST_PYTHON = (3, 11), (3, 14)
CUDA_BUILD, LEAST_CAPABILITY, LEAST_DRIVER = "cu130", 7.5, 580
TORCH_INDEX = "https://download.pytorch.org/whl"
TORCH_EXTRAS = {"train", "bench"}
# pip would otherwise retry an index that a firewall hides for minutes.
IMPATIENT = ["--retries", "0", "--timeout", "10"]


def main(command: list[str]) -> NoReturn:
    if not command:
        stop("Name a command, as in: autoseq demo")
    if command[0] == "--add":
        add_extras(command[1:])
        sys.exit(0)
    set_up(needs_tools=command[0] != "autoseq")
    os.environ["PATH"] = f"{programs()}{os.pathsep}{os.environ.get('PATH', '')}"
    # The set-up compiles nothing, so with this set every start would compile each library anew.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # A command that autoseq suggests then starts the way that this one did.
    os.environ["AUTOSEQ_LAUNCHER"] = "py run.py" if platform.system() == "Windows" else "./run"
    os.environ["AUTOSEQ_RUN_SCRIPT"] = str(Path(__file__).resolve())
    program = shutil.which(command[0])
    if program is None:
        stop(f"There is no command {command[0]!r}. Try: autoseq --help")
    if platform.system() == "Windows":
        # Windows has no exec. Ctrl-C reaches the command too, which needs time to tidy up.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call([program, *command[1:]]))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would pass that on
    os.execv(program, [program, *command[1:]])


def set_up(needs_tools: bool) -> None:
    """The stamp lists what is installed: autoseq, the development tools, and each extra."""
    inputs = os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes() + PINS.read_bytes()
    digest, done = hashlib.sha256(inputs).hexdigest(), installed_parts()
    if digest in done and ("tools" in done or not needs_tools):
        return
    say(f"Setting up {VENV}. This takes a minute or more, once.")
    if not any(programs().glob("pip*")):
        make_environment()
    # What was added under earlier pins follows the new ones.
    extras = sorted(done & set(declared_extras()))
    has_tools = needs_tools or "tools" in done
    if has_tools or TORCH_EXTRAS.intersection(extras):
        install_torch()
    # Relative paths, since pip takes brackets in a folder's name for extras.
    pins = ["-r", str(PINS.relative_to(ROOT))] if has_tools else constraints()
    install(*pins, "-e", f".[{','.join(extras)}]" if extras else ".")
    record_parts({digest, *extras, *["tools"] * has_tools})


def add_extras(extras: list[str]) -> None:
    declared = declared_extras()
    if not extras or not set(extras) <= set(declared):
        stop(f"--add takes any of: {', '.join(declared)}")
    set_up(needs_tools=False)
    say(f"Adding {' and '.join(extras)} to {VENV}, once.")
    if TORCH_EXTRAS.intersection(extras):
        install_torch()
    # Not as ".[extra]": autoseq may be running, and Windows would not let pip replace its program.
    install(*constraints(), *(line for extra in extras for line in declared[extra]))
    record_parts(installed_parts() | set(extras))


def declared_extras() -> dict[str, list[str]]:
    check_python()
    import tomllib

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    return project["optional-dependencies"]


def installed_parts() -> set[str]:
    stamp = VENV / ".installed"
    return set(stamp.read_text().split()) if stamp.exists() else set()


def record_parts(parts: set[str]) -> None:
    (VENV / ".installed").write_text(" ".join(sorted(parts)))


def constraints() -> list[str]:
    """The pins have wheels wherever PyTorch has. Elsewhere, older releases may serve."""
    return [] if platform_without_torch() else ["-c", str(PINS.relative_to(ROOT))]


def install(*arguments: str) -> None:
    if not pip_install(*arguments):
        stop("pip could not install the libraries, for the reason above. Run this again to go on.")


def programs() -> Path:
    return VENV / ("Scripts" if platform.system() == "Windows" else "bin")


def check_python() -> None:
    if not OLDEST_PYTHON <= sys.version_info[:2] <= NEWEST_PYTHON:
        windows = platform.system() == "Windows"
        stop(
            f"This needs Python 3.{OLDEST_PYTHON[1]} to 3.{NEWEST_PYTHON[1]}, and not "
            f"{platform.python_version()}. Name one, as in: "
            f"{'py -3.12 run.py' if windows else 'PYTHON=python3.12 ./run'} autoseq demo"
        )


def make_environment() -> None:
    check_python()
    if subprocess.call([sys.executable, "-m", "venv", str(VENV)], stdout=sys.stderr):
        stop(f"Python could not make {VENV}, for the reason above.")


def platform_without_torch() -> str | None:
    system = platform.system()
    if system == "Windows":
        # The interpreter counts, and not the processor: Windows on ARM runs an x64 Python.
        if sysconfig.get_platform() != "win-amd64":
            return "an ARM or 32-bit Python on Windows, only for an x64 one"
    elif system == "Darwin":
        if platform.machine() != "arm64":
            return "Intel Macs, or for an Intel Python on Apple silicon"
        if numbers(platform.mac_ver()[0]) < [14]:
            return "macOS before 14"
    elif system != "Linux" or platform.machine() not in ("x86_64", "aarch64"):
        return f"{system} on {platform.machine()}"
    elif platform.libc_ver()[0] != "glibc" or numbers(platform.libc_ver()[1]) < [2, 28]:
        return "Linux without glibc 2.28 or newer, such as Alpine or CentOS 7"
    return None


def install_torch() -> None:
    """Install the build that suits this computer, where that is not the one on PyPI.

    PyPI's is for CUDA on Linux, for the CPU on Windows, and the only one on macOS.
    """
    lacking = platform_without_torch()
    if lacking:
        stop(f"PyTorch has no build for {lacking}. docs/install.md says what runs without it.")
    (version,) = re.findall(r"^torch==(\S+)", PINS.read_text("utf-8"), re.M)
    system = platform.system()
    libraries = "Lib" if system == "Windows" else "lib/*"
    if system == "Darwin" or any(VENV.glob(f"{libraries}/site-packages/torch-{version}*")):
        return
    cuda = wants_cuda()
    if cuda == (system == "Linux"):
        return
    build = CUDA_BUILD if cuda else "cpu"
    torch, index = ["--no-deps", f"torch=={version}+{build}"], f"{TORCH_INDEX}/{build}"
    say(f"Installing PyTorch's {'CUDA' if cuda else 'CPU'} build.")
    # pip's own settings come first, as they may name a mirror or a folder of wheels.
    if pip_install(*torch, silent=True) or pip_install(*torch, *IMPATIENT, "--index-url", index):
        return
    instead = "runs on the CPU alone" if cuda else "works too, but adds 2.6 GB of CUDA libraries"
    say(f"Could not install from {index}. Taking PyPI's build, which {instead}. Ctrl-C stops it.")


def wants_cuda() -> bool:
    choice = os.environ.get("AUTOSEQ_TORCH")
    if choice and choice not in ("cpu", "cuda"):
        stop(f"AUTOSEQ_TORCH is cpu or cuda, and not {choice!r}.")
    return choice == "cuda" if choice else has_usable_gpu()


def has_usable_gpu() -> bool:
    query = ["nvidia-smi", "--query-gpu=compute_cap,driver_version", "--format=csv,noheader"]
    try:
        cards = subprocess.run(query, capture_output=True, timeout=20).stdout
    except (OSError, subprocess.TimeoutExpired):
        return False
    return any(
        float(capability) >= LEAST_CAPABILITY and int(driver) >= LEAST_DRIVER
        for capability, driver in re.findall(rb"^(\d+\.\d+), (\d+)", cards, re.M)
    )


def pip_install(*arguments: str, silent: bool = False) -> bool:
    # Most modules are never imported, so compiling them all would only cost time.
    options = ["--quiet", "--no-compile", "--disable-pip-version-check"]
    command = [str(programs() / "python"), "-m", "pip", "install", *options, *arguments]
    output = subprocess.DEVNULL if silent else sys.stderr
    return subprocess.call(command, cwd=ROOT, stdout=output, stderr=output) == 0


def numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def stop(message: str) -> NoReturn:
    say(f"error: {message}")
    sys.exit(2)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
