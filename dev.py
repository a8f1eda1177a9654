"""Set up `.venv` and work in it: `python dev.py lab`, `test`, or only `setup`."""

from __future__ import annotations

import argparse
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(BIN / "python")
PIP_INSTALL = [PYTHON, "-m", "pip", "install", "--quiet"]
CPU_TORCH = "2.13.0"
FROM_CPU_INDEX = ["--extra-index-url", "https://download.pytorch.org/whl/cpu"]


def succeeds(*command: str) -> bool:
    return subprocess.run(command, capture_output=True).returncode == 0


def has_gpu() -> bool:
    return shutil.which("nvidia-smi") is not None and succeeds("nvidia-smi", "-L")


def requirements() -> list[str]:
    """Of the package and its tests. Python 3.10 has no TOML reader."""
    project = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    lists = re.findall(r"^(?:dependencies|test) = \[$(.*?)^\]", project, re.MULTILINE | re.DOTALL)
    return re.findall(r'^ *"(.+?)"', "".join(lists), re.MULTILINE)


def release(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", text)[:2]]


def callers_torch() -> Path | None:
    """The folder from which the Python that runs this script would import a usable torch."""
    try:
        torch = metadata.distribution("torch")
    except metadata.PackageNotFoundError:
        return None
    (wanted,) = (line for line in requirements() if line.startswith("torch>="))
    if release(torch.version) < release(wanted):
        print(f"Your torch {torch.version} is too old ({wanted}), so .venv gets its own.")
        return None
    return Path(str(torch.locate_file("")))


def borrow_torch(folder: Path) -> None:
    # The rest goes in first. Afterwards pip would count all in `folder` as installed, and `.venv`
    # would lack those packages' commands and JupyterLab's files.
    rest = [line for line in requirements() if not line.startswith("torch")]
    subprocess.run([*PIP_INSTALL, *rest], check=True)
    scheme = "nt" if os.name == "nt" else "posix_prefix"
    packages = sysconfig.get_path("purelib", scheme, vars={"base": str(VENV)})
    Path(packages, "chosen-torch.pth").write_text(f"{folder}\n", encoding="utf-8")


def install_torch() -> None:
    """Keep the user's torch; without one, spare a machine with no GPU the CUDA build."""
    if succeeds(PYTHON, "-c", "import importlib.metadata as m; m.version('torch')"):
        return
    if chosen := callers_torch():
        borrow_torch(chosen)
    elif platform.system() == "Linux" and not has_gpu():  # elsewhere the default is a CPU build
        command = [*PIP_INSTALL, f"torch=={CPU_TORCH}+cpu"]
        # pip's own sources come first.
        if not succeeds(*command) and subprocess.run([*command, *FROM_CPU_INDEX]).returncode:
            sys.exit(f"No CPU build of torch was found. Run `{PYTHON} -m pip install torch` first.")


def set_up() -> None:
    stamp = VENV / "installed"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Setting up .venv; the first time takes a few minutes.", flush=True)
    if not shutil.which("pip", path=BIN):
        venv.create(VENV, with_pip=True)
    install_torch()
    subprocess.run([*PIP_INSTALL, "--editable", f"{ROOT}[test]"], check=True)
    stamp.write_text(wanted)


def environment() -> dict[str, str]:
    """With `.venv` first on the PATH, for a notebook's `!python` too."""
    return {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ.get('PATH', '')}"}


def run(tool: str, *arguments: str) -> int:
    return subprocess.run([str(BIN / tool), *arguments], cwd=ROOT, env=environment()).returncode


def lab(arguments: list[str]) -> int:
    as_root = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    # As the default address, the tour opens also from the link that `--no-browser` prints.
    tour = "--LabApp.default_url=/lab/tree/notebooks/tour.ipynb"
    command = ["-m", "jupyterlab", tour, *as_root, *arguments]
    if os.name == "posix":  # JupyterLab takes this process, so that Ctrl-C shuts its kernels down
        os.chdir(ROOT)
        os.execve(PYTHON, [PYTHON, *command], environment())
    return run("python", *command)


def lint_javascript() -> int:
    """Node is needed for nothing else, so only CI insists on it."""
    npx = shutil.which("npx")
    if npx is None:
        print("The JavaScript was not linted: that needs Node's npx on the PATH.")
        return 0
    command = [npx, "--yes", "@biomejs/biome@2.6.11", "lint", "--error-on-warnings"]
    return subprocess.run(command, cwd=ROOT).returncode


def test(arguments: list[str]) -> int:
    # Under PYTHONDONTWRITEBYTECODE, every kernel that a test starts would compile it all again.
    run("python", "-m", "compileall", "-q", "autograd_widgets")
    checks = {
        "ruff": ["ruff", "check", "."],
        "ruff format": ["ruff", "format", "--check", "."],
        "mypy": ["mypy"],
        "imports": ["lint-imports"],
        "pytest": ["python", "-m", "pytest", "-q", "-n", "2", "--dist", "loadfile", *arguments],
    }
    failed = [name for name, command in checks.items() if run(*command)]
    if lint_javascript():
        failed.append("biome")
    if failed:
        print("Failed:", ", ".join(failed))
    return 1 if failed else 0


def main() -> int:
    if sys.version_info < (3, 10):  # noqa: UP036  this script may be run by any Python
        sys.exit("autograd_widgets needs Python 3.10 or later.")
    commands = {"lab": lab, "test": test, "setup": lambda _: 0}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for JupyterLab or pytest")
    options = parser.parse_args()
    try:
        set_up()
        return commands[options.command](options.arguments)
    except subprocess.CalledProcessError as error:
        sys.exit(f"Set-up failed at: {' '.join(error.cmd)}")
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
