"""Output files that appear whole or not at all."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Self

from ..messages import FoldError, printable
from .streams import STDIO


def _identity(path: Path, stream: Any = None) -> tuple[int, ...] | None:
    """What tells a file from others, and from itself once changed. A standard stream can be a file too."""
    with suppress(OSError, AttributeError):
        status = os.fstat((stream or sys.stdin).fileno()) if str(path) == STDIO else path.stat()
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
        if stat.S_ISDIR(status.st_mode):
            return status.st_dev, status.st_ino
    return None


def is_stream(path: str) -> bool:
    """Standard output, a device or a pipe: these are written in place."""
    return path == STDIO or (Path(path).exists() and not (Path(path).is_file() or Path(path).is_dir()))


class Outputs:
    """Writes each file beside its target. On a clean exit all are renamed, the first declared last."""

    def __init__(self) -> None:
        self._inputs: dict[Path, tuple[int, ...] | None] = {}
        self._protected: list[tuple[Path, str | None]] = []
        self._staged: dict[Path, Path] = {}

    def watch(self, paths: Iterable[Path], successor: str | None = None) -> None:
        """Note inputs: they must not change during the run, and no output but their `successor` may replace them."""
        for path in paths:
            self._inputs[path] = _identity(path)
            self._protected.append((path, successor))

    def declare(self, path: str) -> None:
        """Refuse an output that cannot work, before the work is done."""
        self.refuse_inputs(path)
        if is_stream(path):
            return
        target, shown = Path(os.path.realpath(path)), printable(path)
        if target.is_symlink():
            raise FoldError(f"The output {shown} is a loop of symbolic links. Name another file.")
        if target.is_dir():
            raise FoldError(f"The output {shown} is a directory. Name a file in it.")
        if not target.parent.is_dir():
            raise FoldError(
                f"Cannot write {shown}: there is no directory {printable(str(Path(path).parent))}. Make it first."
            )
        if target in self._staged:
            raise FoldError(f"Two outputs are the same file, {shown}. Give each its own name.")
        self._staged[target] = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.tmp")

    def refuse_inputs(self, output: str) -> None:
        identity = _identity(Path(output), sys.stdout)
        inside = set(map(_identity, Path(os.path.realpath(output)).parents)) if output != STDIO else set()
        for path, successor in self._protected:
            if output != successor and self._inputs[path] and self._inputs[path] in {identity, *inside}:
                raise FoldError(
                    f"The output {printable(output)} is the input {printable(str(path))}, or lies inside it.\n"
                    "An input is never replaced: choose another output."
                )

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        try:
            if path == STDIO:
                yield sys.stdout.buffer
                sys.stdout.buffer.flush()
            else:
                place = Path(path) if is_stream(path) else self._staged[Path(os.path.realpath(path))]
                with place.open("wb") as file:
                    yield file
        except BrokenPipeError:
            raise
        except OSError as error:
            raise FoldError(
                f"Cannot write {printable(path)}: {error.strerror or error}.\n"
                "No file was changed. Check the free space and the permissions there."
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            # A changing input can fail in any way, and the change is then the cause to report.
            if kind is None or issubclass(kind, Exception):
                self.refuse_changed_inputs()
            if kind is None:
                for target, staged in reversed(self._staged.items()):
                    with suppress(OSError):
                        staged.chmod(target.stat().st_mode & 0o777)
                    staged.replace(target)
        finally:
            for staged in self._staged.values():
                with suppress(OSError):
                    staged.unlink()

    def refuse_changed_inputs(self) -> None:
        for path, identity in self._inputs.items():
            if _identity(path) != identity:
                raise FoldError(
                    f"{printable(str(path))} changed while it was being read.\n"
                    "No file was changed. Run again once it is complete."
                ) from None
