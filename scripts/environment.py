"""Makes .venv and runs its programs, on any system. It needs only the standard library."""

import hashlib
import os
import platform
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
_CHROMIUM = "chromium-headless-shell"  # which needs less CPU than the whole browser
_OLDEST_KERNEL = (
    "ipykernel==6.29.5; python_version < '3.15'",
    "ipykernel==6.30.0; python_version >= '3.15'",  # where 6.29 fails as it is imported
    "nest-asyncio",
)


def start(program: str, *args: object, **options) -> subprocess.Popen:
    """In the clone, as if .venv were activated."""
    path = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    # By its full name, since Windows would neither search this path nor find npm.cmd.
    argv = [shutil.which(program, path=path) or program, *map(str, args)]
    return subprocess.Popen(argv, **{"cwd": ROOT, "env": {**os.environ, "PATH": path}, **options})


def finish(process: subprocess.Popen) -> None:
    """Ends the script if the program fails. Ctrl-C reaches the program, which decides."""
    while process.returncode is None:
        try:
            process.wait()
        except KeyboardInterrupt:
            continue
    if process.returncode:
        sys.exit(process.returncode)


def run(program: str, *args: object, **options) -> None:
    finish(start(program, *args, **options))


def become(program: str, *args: object) -> None:
    """A script's last program, which ends when the script is told to."""
    process = start(program, *args)
    signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    finish(process)


def set_up(extra: str) -> None:
    """Installs the package for editing, with the extra that is named: demo or dev."""
    if not shutil.which("npm"):
        sys.exit("Node.js 20 or later is needed to build the front end from a clone. Install it.")
    if not shutil.which("python", path=PROGRAMS):
        _make_venv(os.environ.get("PYTHON") or sys.executable)
    if extra != "dev":
        _install_package(extra)
        return
    with ThreadPoolExecutor() as pool:
        # These mostly wait for downloads, so they run beside the build.
        beside = [pool.submit(_install_servers), pool.submit(_install_debian_programs)]
        _install_package(extra)
        # To test on another pandas than the newest, as in PANDAS="pandas==2.1.* pyarrow<26".
        if pandas := os.environ.get("PANDAS"):
            _install(*pandas.split())
        # The oldest kernel that we support, which tests put ahead of the newest on PYTHONPATH.
        if not (VENV / "ipykernel6" / "ipykernel").is_dir():
            _install("--target", VENV / "ipykernel6", "--no-deps", *_OLDEST_KERNEL)
        for each in beside:
            each.result()
    if sys.platform == "linux" and not shutil.which(_CHROMIUM):
        run("playwright", "install", "--only-shell", "chromium")


def _make_venv(python: str) -> None:
    check = "import sys; sys.exit(sys.version_info < (3, 11))"
    if not shutil.which(python) or start(python, "-c", check).wait():
        sys.exit("Python 3.11 or later is needed. Run this with it, or set PYTHON to its path.")
    run(python, "-m", "venv", VENV)


def _install(*args: object) -> None:
    if not shutil.which("uv", path=PROGRAMS):
        run("python", "-m", "pip", "install", "--quiet", "uv")
    run("uv", "pip", "install", "--quiet", "--python", VENV, *args)


def _install_package(extra: str) -> None:
    """Installing builds the front end, so it is done again only when an input has changed."""
    stamp, inputs = VENV / f"installed-{extra}", _digest_of_inputs()
    is_built = (ROOT / "jupyter_agent" / "_static").is_dir()
    if is_built and stamp.exists() and stamp.read_text() == inputs:
        return
    print("Installing the package and building its front end...", flush=True)
    stamp.unlink(missing_ok=True)
    _install("--reinstall-package", "jupyter-agent-runtime", "--editable", f".[{extra}]")
    stamp.write_text(inputs)


def _digest_of_inputs() -> str:
    files = [ROOT / "pyproject.toml"]
    for folder, folders, names in os.walk(ROOT / "labextension"):
        folders[:] = set(folders) - {"node_modules", "lib"}
        files += [Path(folder, name) for name in names if not name.endswith(".tsbuildinfo")]
    digest = hashlib.sha256()
    for file in sorted(files):
        digest.update(bytes(file.relative_to(ROOT)) + b"\0" + file.read_bytes())
    return digest.hexdigest()


def _install_servers() -> None:
    """The MCP reference servers that are written in JavaScript."""
    folder = ROOT / "tests" / "mcp_servers"
    stamp, wanted = folder / "node_modules" / ".installed", (folder / "package.json").read_bytes()
    if not stamp.exists() or stamp.read_bytes() != wanted:
        quietly = "--silent", "--no-audit", "--no-fund"
        run("npm", "install", *quietly, "--no-package-lock", "--ignore-scripts", cwd=folder)
        stamp.write_bytes(wanted)


def _install_debian_programs() -> None:
    """Chromium, and bubblewrap, without which the sandbox tests are skipped."""
    if sys.platform != "linux" or os.geteuid() or all(map(shutil.which, [_CHROMIUM, "bwrap"])):
        return
    if platform.freedesktop_os_release()["ID"] == "debian":
        run("apt-get", "update", "-qq")
        env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        names = "bubblewrap", _CHROMIUM
        run("apt-get", "install", "-y", "-qq", *names, env=env, stdout=subprocess.DEVNULL)
