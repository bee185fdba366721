"""Puts finished files in their targets' places, as one change.

No system can rename several files at once. So all old files are first moved aside, and only then are the new ones
moved in. Whenever the process dies, the files that are in place come from one run.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
lazy import shutil

from foldmaker.util.messages import FoldError, printable

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)]


def hidden_name(target: Path, suffix: str) -> Path:
    """Return a new name beside the target. It is clipped, since the target's own may be as long as a name can be."""
    return target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}{suffix}")


def remove(path: Path) -> None:
    """Remove a temporary file or directory, if it is there."""
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


@contextmanager
def locking(targets: Iterable[Path]) -> Iterator[None]:
    """Wait until no other run is replacing files beside these. Locks are taken in one order, so none can deadlock."""
    with ExitStack() as stack:
        for folder in sorted({target.parent for target in targets}):
            with suppress(OSError):  # Some network file systems cannot lock.
                _lock(folder, stack)
        yield


def _lock(folder: Path, stack: ExitStack) -> None:
    """Lock a folder until the stack closes. The system releases either kind of lock if the process is killed."""
    if os.name == "posix":
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        return
    flags = os.O_CREAT | os.O_EXCL | getattr(os, "O_TEMPORARY", 0)
    while True:
        with suppress(FileExistsError):
            stack.callback(os.close, os.open(folder / ".foldmaker.lock", flags))
            return
        time.sleep(0.05)


@contextmanager
def deferring_signals() -> Iterator[None]:
    """Hold back requests to stop until the block has ended. Only the main thread may set handlers."""
    received: list[int] = []
    handlers = {}
    try:
        if threading.current_thread() is threading.main_thread():
            for number in _STOP_SIGNALS:
                if signal.getsignal(number) is not None:
                    handlers[number] = signal.signal(number, lambda number, _: received.append(number))
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in received:
            signal.raise_signal(number)


def replace_all(
    staged: dict[Path, Path], stale: Sequence[Path], inspect: Callable[[dict[Path, Path]], None]
) -> dict[Path, Path]:
    """Move each target and each `stale` entry aside, and the staged ones in. Return where the old ones now lie.

    `inspect` sees the old ones in between, and may raise. If any step fails, the others are undone. The first target
    leaves first and arrives last. While it is there, Make can trust that the others are too.
    """
    is_one_file = len(staged) == 1 and not stale
    old = [] if is_one_file else [target for target in (*staged, *stale) if os.path.lexists(target)]
    aside = {target: hidden_name(target, ".old") for target in old}
    done: list[tuple[Path, Path]] = []
    try:
        for target, place in aside.items():
            target.replace(place)
            done.append((target, place))
        inspect(aside)
        for target, new in reversed(staged.items()):
            new.replace(target)
            done.append((new, target))
    except BaseException as error:
        outcome = _undo(done, list(aside.values()))
        if not isinstance(error, OSError):
            raise
        raise FoldError(
            f"Cannot replace {printable(str(target))}: {error.strerror or error}.\n"
            f"{outcome} If another program has it open, close that and run again."
        ) from None
    return aside


def _undo(done: list[tuple[Path, Path]], aside: list[Path]) -> str:
    """Take the renames back, and say how that ended. Going on after a failure could mix old files with new ones."""
    try:
        for source, destination in reversed(done):
            destination.replace(source)
    except OSError:
        names = ", ".join(printable(str(place)) for place in aside if place.exists())
        return f"The outputs are incomplete. The old ones that could not be put back are kept as: {names or 'none'}."
    return "No file was changed."
