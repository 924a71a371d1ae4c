"""The limits that the system puts on this process's memory: its control groups, and `ulimit`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_OWN = Path("/proc/self")
# The files that hold a limit, by the type of the file system.
# Past `memory.high` a process is not killed, but all but stopped.
_LIMIT_FILES = {"cgroup2": ("memory.max", "memory.high"), "cgroup": ("memory.limit_in_bytes",)}


def cgroup_limits(process: Path = _OWN) -> list[int]:
    """Return the limits in bytes of the process's control group and of each one above it, in version 1 or 2.

    Containers, systemd and Slurm's `--mem` set them. `process` is the process's folder under `/proc`.
    """
    limits = []
    for path in _limit_files(process):
        with suppress(OSError, ValueError):  # There is none, or it says "max".
            limits.append(int(path.read_text()))
    return limits


def _limit_files(process: Path) -> Iterator[Path]:
    try:
        memberships, mounts = (
            (process / name).read_text("utf-8", "surrogateescape").splitlines() for name in ("cgroup", "mountinfo")
        )
    except OSError:
        return
    groups = {}
    for _, controllers, group in (line.split(":", 2) for line in memberships):
        if not controllers or "memory" in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(group)
    for mount, _, system in (line.partition(" - ") for line in mounts):
        kind, options = system.split(" ")[0], system.split(" ")[-1].split(",")
        if kind not in groups or (kind == "cgroup" and "memory" not in options):
            continue
        root, folder = map(_unescaped, mount.split(" ")[3:5])
        # A container may see only its own group, under a name from outside.
        is_below = groups[kind].is_relative_to(root) and ".." not in groups[kind].parts
        own = groups[kind].relative_to(root) if is_below else PurePosixPath()
        yield from (Path(folder, level, name) for level in (own, *own.parents) for name in _LIMIT_FILES[kind])


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), field)


def ulimit_room() -> list[int]:
    """Return how many more bytes `ulimit -v` and `ulimit -d` allow, for each that is set.

    They count memory that is reserved and never used, of which JAX's libraries and threads have gigabytes.
    """
    process = psutil.Process()
    if not hasattr(process, "rlimit"):  # macOS does not enforce them.
        return []
    used = process.memory_info()
    counted = {psutil.RLIMIT_AS: used.vms, psutil.RLIMIT_DATA: used.data}
    limits = {resource: process.rlimit(resource)[0] for resource in counted}
    return [limit - counted[resource] for resource, limit in limits.items() if limit != psutil.RLIM_INFINITY]
