"""What the copy may read and write, as Landlock rules. A rule can only grant, never except."""

import contextlib
import os
import re
import site
import stat
import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import all_suffixes
from pathlib import Path

import py_landlock as landlock
from py_landlock import AccessFs
from py_landlock.abi import get_supported_fs
from py_landlock.prctl import set_no_new_privs

from ...._values.credentials import is_secret_name
from ...._values.small_files import working_folder

_READ = AccessFs.READ_FILE | AccessFs.READ_DIR
# No links, pipes, sockets or devices: what is kept from the folder must be plain files.
_WRITE = (
    *(AccessFs.WRITE_FILE, AccessFs.TRUNCATE, AccessFs.MAKE_REG, AccessFs.MAKE_DIR),
    *(AccessFs.REMOVE_FILE, AccessFs.REMOVE_DIR, AccessFs.REFER),
)
_SYSTEM = (
    *("/usr", "/lib", "/lib64", "/nix/store", "/etc/ld.so.cache", "/etc/localtime", "/etc/fonts"),
    *("/etc/timezone", "/etc/mime.types", "/etc/os-release", "/dev/urandom", "/dev/random"),
    # Libraries size themselves by these.
    *("/sys/devices/system/cpu", "/sys/devices/system/node", "/sys/kernel/mm", "/sys/fs/cgroup"),
    *("/proc/cpuinfo", "/proc/meminfo", "/proc/stat"),
    *(f"/proc/self/{name}" for name in ("cgroup", "maps", "stat", "statm", "status")),
    *("~/.fonts", "~/.local/share/fonts"),
)
_NEVER_WHOLE = ("/proc", "/sys", "/dev", "/run")
"""For a kernel whose working folder is the root."""
# In a subfolder, other hidden files may be data, as Zarr's are.
_KEEPS_KEYS = re.compile(
    r"\.(env.*|renviron|git|ssh|gnupg|aws|azure|config|kube|docker|streamlit|dlt|dbt|kaggle"
    r"|netrc|pgpass|my\.cnf|npmrc|pypirc|databrickscfg)",
    re.IGNORECASE,
)


def restrict(scratch: str, private: Iterable[str], version: int) -> None:
    """`private` paths stay closed even inside a folder that is open."""
    handled = get_supported_fs(landlock.ABIVersion(version))
    ruleset = landlock.create_ruleset(landlock.RulesetAttr(handled_access_fs=handled))

    def grant(path: str, access: int) -> None:
        try:
            handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except OSError:  # it is not on this machine
            return
        mode = os.fstat(handle).st_mode
        if not stat.S_ISDIR(mode):
            access &= AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE
        if access & handled and not stat.S_ISLNK(mode):
            landlock.add_rule(ruleset, landlock.PathBeneathAttr(access & handled, handle))
        os.close(handle)

    working = list(map(str, working_folder()))
    closed = {*map(os.path.realpath, private), *_hidden(working), *_NEVER_WHOLE}
    for root in {*map(os.path.realpath, _libraries()), *working}:
        for path, access in _around(root, closed):
            grant(path, access)
    for folder in _other_import_folders(working):
        grant(folder, AccessFs.READ_DIR)  # the import system lists it
    grant(scratch, _READ | sum(_WRITE))
    grant(os.devnull, AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE)
    set_no_new_privs()
    landlock.restrict_self(ruleset, None)
    os.close(ruleset)


def visible_entries() -> set[tuple[str, int]]:
    """Each has a rule of its own, so a copy cannot read one that comes or is replaced later."""
    working = list(map(str, working_folder()))
    above = (str(folder) for path in _hidden(working) for folder in Path(path).parents)
    found = _entries({*working, *(each for each in above if each.startswith(tuple(working)))})
    return {(each.path, each.inode()) for each in found if not each.name.startswith(".")}


def _hidden(working: list[str]) -> Iterator[str]:
    """All that is hidden at the top, and where people keep keys in any subfolder."""
    folders: list[str] = []
    below = _entries(folders)  # which reads on as the list grows
    for entries in (_entries(working), below):
        for each in entries:
            if not each.name.startswith("."):
                if each.is_dir(follow_symlinks=False) and each.path not in _NEVER_WHOLE:
                    folders.append(each.path)
            elif (
                entries is not below
                or _KEEPS_KEYS.fullmatch(each.name)
                or is_secret_name(each.name)
            ):
                yield each.path


def _entries(folders: Iterable[str]) -> Iterator[os.DirEntry[str]]:
    for folder in folders:
        with contextlib.suppress(OSError), os.scandir(folder) as found:
            yield from found


def _around(root: str, closed: set[str]) -> Iterator[tuple[str, int]]:
    """Rules for all of a folder but what is closed. Names stay visible, as a listing needs."""
    start = root.rstrip("/") + "/"
    if not (inside := {path for path in closed if path.startswith(start)}):
        yield root, _READ
        return
    yield root, AccessFs.READ_DIR
    for each in _entries([root]):
        is_plain = each.is_file(follow_symlinks=False) or each.is_dir(follow_symlinks=False)
        if is_plain and each.path not in inside:
            yield from _around(each.path, inside)


def _installed() -> tuple[str, ...]:
    prefixes = (sys.prefix, sys.base_prefix, sys.exec_prefix, site.getusersitepackages())
    return (*prefixes, *(each for each in sys.path if str(each).endswith("-packages")))


def _other_import_folders(working: list[str]) -> set[str]:
    """As after `sys.path.append("..")`, which must not open all that is in that folder."""
    installed = tuple(f"{each}/" for each in _installed())
    others = (str(each) for each in sys.path if each and not f"{each}/".startswith(installed))
    return set(map(os.path.realpath, others)) - set(working)


def _libraries() -> Iterator[str]:
    yield from (os.path.expanduser(each) for each in _SYSTEM)  # noqa: PTH111
    yield from (installed := _installed())
    others = _other_import_folders(list(map(str, working_folder())))
    yield from (each for each in others if each.endswith((".zip", ".egg", ".whl")))
    for each in _entries(others):
        is_module = each.name.endswith((*all_suffixes(), ".dist-info", ".libs"))
        if each.name[0] != "." and (is_module or os.access(f"{each.path}/__init__.py", os.F_OK)):
            yield each.path
    # Packages that were installed as editable, or that have no `__init__.py`.
    for name, module in list(sys.modules.items()):
        if "." not in name and isinstance(module, type(sys)):
            own = vars(module)
            places = own.get("MAPPING", {}).values() if name.startswith("__editable__") else ()
            for place in (*places, *(own.get("__path__") or ())):
                if not str(place).startswith(installed):
                    yield str(place)
