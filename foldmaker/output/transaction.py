"""Output files that appear whole or not at all."""

import os
import stat
import sys
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, Protocol, Self

from foldmaker.output.commit import deferring_signals, hidden_name, locking, remove, replace_all
from foldmaker.util.messages import FoldError, flag, printable
from foldmaker.util.streams import STDIO, link_chain


def _identity(path: Path, stream: Any = None) -> tuple[int, ...] | None:
    """Return what tells a file from others, and from itself once changed. A standard stream can be a file too."""
    with suppress(OSError, AttributeError):
        status = os.fstat((stream or sys.stdin).fileno()) if str(path) == STDIO else path.stat()
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
        if stat.S_ISDIR(status.st_mode):
            return status.st_dev, status.st_ino
    return None


def is_stream(path: str) -> bool:
    """Return whether the path is standard output, a device or a pipe. These are written in place."""
    return path == STDIO or (Path(path).exists() and not (Path(path).is_file() or Path(path).is_dir()))


def _copy_permissions(target: Path, staged: Path) -> None:
    """Give the staged file the target's permissions. A group's go only with the group, so that nobody gains access."""
    with suppress(OSError):
        status = target.stat()
        mode = status.st_mode & 0o777
        if status.st_gid != staged.stat().st_gid:
            try:
                os.chown(staged, -1, status.st_gid)
            except PermissionError:
                mode &= ~stat.S_IRWXG
        staged.chmod(mode)


class Guard(Protocol):
    """The hooks by which an output directory decides which old files go. `Directory` tells when each is called."""

    def prepare(self) -> None: ...

    def inspect(self, aside: dict[Path, Path]) -> None: ...

    def clear(self, aside: dict[Path, Path]) -> None: ...


class Outputs:
    """A transaction that stages each output beside its target. On a clean exit all replace their targets, or none."""

    def __init__(self) -> None:
        self.directory: Guard | None = None
        self._inputs: dict[Path, tuple[int, ...] | None] = {}
        self._protected: list[tuple[Path, str | None]] = []
        self._staged: dict[Path, Path] = {}
        self._stale: list[Path] = []
        self._new_directories: list[Path] = []
        self._closed_pipe: BrokenPipeError | None = None

    def watch(self, paths: Iterable[Path], successor: str | None = None) -> None:
        """Register inputs. They must not change during the run, and no output but `successor` may replace them."""
        for path in paths:
            self._inputs[path] = _identity(path)
            self._protected.append((path, successor))

    def declare(self, path: str) -> None:
        """Register an output file. Raise if it cannot be written, before any work is done."""
        self.refuse_inputs(path)
        if is_stream(path):
            return
        target, shown = Path(os.path.realpath(path)), printable(path)
        if target.is_symlink():
            raise FoldError(f"The output {shown} is a loop of symbolic links. Name another file.")
        if target.is_dir():
            raise FoldError(f"The output {shown} is a directory. Name a file in it.")
        self._refuse_outputs_within(self._staged, [target])
        if not target.parent.is_dir():
            raise FoldError(
                f"Cannot write {shown}: there is no directory {printable(str(Path(path).parent))}. Make it first."
            )
        if target in self._staged:
            raise FoldError(f"Two outputs are the same file, {shown}. Give each its own name.")
        self._staged[target] = hidden_name(target, ".tmp")

    def remove_stale(self, path: Path) -> None:
        """Remove an earlier run's file, as a part of this run's change."""
        self.refuse_inputs(str(path))
        self._refuse_inputs_within(path)
        self._refuse_outputs_within([path], self._staged)
        self._stale.append(path)

    def staged(self, path: Path) -> Path:
        """Return where an output lies until the run ends."""
        return self._staged[Path(os.path.realpath(path))]

    def make_directory(self, directory: Path) -> None:
        """Make a directory for outputs, with its parents. If the run fails, those that are new go again."""
        if str(directory) == STDIO or (directory.exists() and not directory.is_dir()):
            raise FoldError(f"{flag('output')} must be a directory, and {printable(str(directory))} is not one.")
        self.refuse_inputs(str(directory))
        self._new_directories += [folder for folder in (directory, *directory.parents) if not folder.exists()]
        directory.mkdir(parents=True, exist_ok=True)

    def declare_directory(self, path: str) -> Path:
        """Register an output directory, and return the empty staging directory that will take its place."""
        self.refuse_inputs(path)
        target = Path(os.path.realpath(path))
        self._refuse_inputs_within(target)
        self._refuse_outputs_within([target], self._staged)
        staged = self._staged[target] = hidden_name(target, ".tmp")
        staged.mkdir(0o700 if target.exists() else 0o777)
        return staged

    def refuse_inputs(self, output: str) -> None:
        identity = _identity(Path(output), sys.stdout)
        inside = set(map(_identity, Path(os.path.realpath(output)).parents)) if output != STDIO else set()
        for path, successor in self._protected:
            if output != successor and self._inputs[path] and self._inputs[path] in {identity, *inside}:
                raise FoldError(
                    f"The output {printable(output)} is the input {printable(str(path))}, or lies inside it.\n"
                    "An input is never replaced: choose another output."
                )

    def _refuse_inputs_within(self, replaced: Path) -> None:
        """Raise if an input lies in an entry that is to go, or is reached through a link that does."""
        for path in self._inputs:
            for step in map(Path, link_chain(str(path))):
                if replaced in (step.parent.resolve() / step.name).parents or replaced in step.resolve().parents:
                    raise FoldError(
                        f"The input {printable(str(path))} {'lies inside' if step == path else 'is a link into'} "
                        f"{printable(str(replaced))}, which this run would replace.\n"
                        "An input is never replaced: choose another output."
                    )

    @staticmethod
    def _refuse_outputs_within(replaced: Container[Path], targets: Iterable[Path]) -> None:
        for target in targets:
            if folder := next((parent for parent in target.parents if parent in replaced), None):
                raise FoldError(
                    f"The output {printable(str(target))} lies inside {printable(str(folder))}, which this run "
                    "replaces. Put it beside that folder."
                )

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        """Open an output. If a stream's reader leaves early, as `head` does, the other outputs are still finished."""
        try:
            if path == STDIO:
                yield sys.stdout.buffer
                sys.stdout.buffer.flush()
            elif is_stream(path):
                with Path(path).open("wb") as file:
                    yield file
            else:
                # A file that replaces another is private until it is given that one's permissions.
                target = Path(os.path.realpath(path))
                mode = 0o600 if target.exists() else 0o666
                with open(str(self._staged[target]), "wb", opener=partial(os.open, mode=mode)) as file:
                    yield file
        except BrokenPipeError as error:
            self._closed_pipe = error
        except OSError as error:
            raise FoldError(
                f"Cannot write {'standard output' if path == STDIO else printable(path)}: {error.strerror or error}.\n"
                "No file was changed. Check the free space and the permissions there."
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None:
                self._commit()
            elif issubclass(kind, Exception):
                # A changing input can fail in any way, and the change is then the cause to report.
                self._refuse_changed_inputs()
        finally:
            for staged in self._staged.values():
                remove(staged)
            for folder in self._new_directories:
                with suppress(OSError):  # It is not empty if the run has succeeded.
                    folder.rmdir()
        if kind is None and self._closed_pipe:
            raise self._closed_pipe

    def _commit(self) -> None:
        with locking(self._staged), deferring_signals():
            self._refuse_changed_inputs()
            if self.directory:
                self.directory.prepare()
            for target, staged in self._staged.items():
                _copy_permissions(target, staged)
            aside = replace_all(self._staged, self._stale, self.directory.inspect if self.directory else lambda _: None)
            if self.directory:
                self.directory.clear(aside)
            for place in aside.values():
                with suppress(OSError):
                    place.unlink()

    def _refuse_changed_inputs(self) -> None:
        for path, identity in self._inputs.items():
            if _identity(path) != identity:
                raise FoldError(
                    f"{printable(str(path))} changed while it was being read.\n"
                    "No file was changed. Run again once it is complete."
                ) from None
