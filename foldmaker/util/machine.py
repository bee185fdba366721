"""How much memory and how many processors this process can have. It imports no library, so it can run before any."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
lazy import ctypes

_ASSUMED_MEMORY = 4 << 30  # where the system does not tell
_CGROUPS = Path("/sys/fs/cgroup")
_PROCESS = Path("/proc/self")
_MEMINFO = Path("/proc/meminfo")


def available_memory() -> int:
    """Estimate the bytes that this process could still take."""
    return min(_free_memory(), allowed_memory())


def allowed_memory() -> int:
    """Return the bytes that the process's cgroups and its own limits leave it. The system enforces these."""
    return max(min([sys.maxsize, *_room_in_cgroups(), *_room_in_own_limits()]), 0)


def memory_in_use() -> int | None:
    """Return the process's resident memory that no file backs, or None if the system does not tell."""
    return _entry(_PROCESS / "status", "RssAnon:", 1024)


def processors() -> int:
    """Count the processors that the process may run on, or as many as its cgroups' CPU quota is worth."""
    allowed = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    quotas = []
    for folder in _cgroups("cpu"):
        # Version 2 has both numbers in one file. Without a quota the first is "max", or -1 in version 1.
        words = _words(folder / "cpu.max") or _words(folder / "cpu.cfs_quota_us") + _words(folder / "cpu.cfs_period_us")
        if len(words) == 2 and words[0].isdecimal():
            quotas.append(math.ceil(int(words[0]) / int(words[1])))
    return min([allowed, *quotas])


def _words(path: Path) -> list[str]:
    try:
        return path.read_bytes().decode(errors="replace").split()
    except OSError:
        return []


def _entry(path: Path, name: str, unit: int = 1) -> int | None:
    """Return the number that follows a name in a file, or None."""
    words = _words(path)
    return int(words[words.index(name) + 1]) * unit if name in words else None


def _free_memory() -> int:
    if sys.platform == "win32":
        # MEMORYSTATUSEX as eight numbers: its own size, the whole of the physical memory, its free part, and others.
        status = (ctypes.c_uint64 * 8)(64)
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return int(status[2])
    free = _entry(_MEMINFO, "MemAvailable:", 1024)
    if free is not None:
        return free
    with suppress(AttributeError, ValueError):  # macOS tells only the whole, and compresses to make room.
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return _ASSUMED_MEMORY


def _cgroups(controller: str) -> Iterator[Path]:
    """Yield the folders of the process's cgroup and of those above it, any of which may set a limit."""
    for line in _words(_PROCESS / "cgroup"):
        controllers, _, path = line.partition(":")[2].partition(":")
        if path.startswith("/") and (not controllers or controller in controllers.split(",")):
            own = Path(path[1:])
            yield from (_CGROUPS / controllers / folder for folder in (own, *own.parents))


def _room_in_cgroups() -> Iterator[int]:
    """Yield the bytes that each cgroup limit leaves. Cached files can be evicted, but shared memory counts as used."""
    for folder in _cgroups("memory"):
        # Above memory.high a process is not killed, but is slowed almost to a halt.
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            limit = _words(folder / name)
            if limit and limit[0].isdecimal():
                kinds = ("total_rss", "total_shmem") if name == "memory.limit_in_bytes" else ("anon", "shmem")
                yield int(limit[0]) - sum(_entry(folder / "memory.stat", kind) or 0 for kind in kinds)


def _room_in_own_limits() -> Iterator[int]:
    """Yield the bytes that `ulimit -d` and `ulimit -v` leave."""
    if sys.platform != "linux":
        return
    import resource

    for kind, name in ((resource.RLIMIT_DATA, "VmData:"), (resource.RLIMIT_AS, "VmSize:")):
        limit, _ = resource.getrlimit(kind)
        if limit != resource.RLIM_INFINITY:
            yield limit - (_entry(_PROCESS / "status", name, 1024) or 0)
