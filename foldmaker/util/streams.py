"""File names, compression and encodings: from a path to plain bytes, and back."""

import codecs
import errno
import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import IO, Any, NamedTuple
lazy import lzma
lazy import tempfile
lazy import zipfile
lazy import zlib

import pyarrow as pa
lazy from isal import isal_zlib

from foldmaker.util import memory
from foldmaker.util.messages import FoldError, flag, printable, quoted

STDIO = "-"
_MODULES = {".gz": "isal.igzip", ".bz2": "bz2", ".xz": "lzma"}
_COMPRESSED = (*_MODULES, ".zst", ".zip")
_BLOCK = 1 << 20  # bytes that are copied or compressed at a time
_SPOOL_SHARE = 4  # A copy may take the room divided by this.
_MOST_LINKS = 40  # in a chain, as on Linux
_FASTEST = 1  # the compression level of gzip, zip and zstd


class FileName(NamedTuple):
    """The parts of a file name: train.csv.gz is ("train", ".csv", ".gz")."""

    stem: str
    format: str
    compression: str

    @classmethod
    def of(cls, path: str | os.PathLike[str]) -> FileName:
        path = Path(path)
        if path.suffix.lower() not in _COMPRESSED:
            return cls(path.stem, path.suffix, "")
        decompressed = Path(path.stem)
        return cls(decompressed.stem, decompressed.suffix, path.suffix)

    def tagged(self, tag: str) -> str:
        return self.stem + tag + self.format + self.compression

    @property
    def zip_member(self) -> str:
        return self.stem + (self.format or ".csv")


def stdio_or(path: str) -> str:
    """Return the path, or - if it is another name for standard input or output."""
    if re.fullmatch(r"/dev/std(in|out)|/(dev|proc/self)/fd/[01]", path):
        return STDIO
    return path


class Input(NamedTuple):
    """A file that a format is to read."""

    name: str  # for messages
    extension: str  # which chose the format
    file: IO[bytes]  # its bytes, decompressed and seekable
    path: Path | None  # where those bytes lie, unless they had to be decompressed or spooled
    stack: ExitStack  # closes what is put on it when the table is closed


def open_decompressed(path: str, name: FileName, extensions: list[str], stack: ExitStack) -> tuple[IO[bytes], str]:
    """Return a seekable file of the table's bytes, and the extension that tells its format.

    In a zip archive, the table is the one member that has any of the `extensions`.
    """
    if path == STDIO:
        return _spool(sys.stdin.buffer, stack), ""
    file: Any = stack.enter_context(Path(path).open("rb"))  # noqa: SIM115
    compression = name.compression.lower()
    if not compression:
        return (file if file.seekable() else _spool(file, stack)), name.format
    with _explaining_damage(path, compression):
        if compression == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(file))
            member = _only_table(archive.namelist(), extensions, path)
            return _spool(archive.open(member), stack), Path(member).suffix
        if compression == ".zst":
            return _spool(pa.CompressedInputStream(file, "zstd"), stack), name.format
        return _spool(import_module(_MODULES[compression]).open(file), stack), name.format


@contextmanager
def _explaining_damage(path: str, compression: str) -> Iterator[None]:
    """Turn the many errors of the decompressors into ours. Those of the system, such as a full disk, pass."""
    damage: tuple[type[Exception], ...] = (OSError, EOFError, RuntimeError, UnicodeError)
    damage += (lzma.LZMAError, zipfile.BadZipFile, zlib.error, isal_zlib.error)
    try:
        yield
    except damage as error:
        # A damaged zip archive can ask for a place before its own start, which the system calls invalid.
        if getattr(error, "errno", None) not in (None, errno.EINVAL):
            raise
        if "too much memory" in str(error):
            raise FoldError(
                f"{printable(path)} was compressed with zstd --long, whose window is too large for Arrow's reader.\n"
                "Unpack it first with: zstd -d --long=31"
            ) from None
        raise FoldError(
            f"{printable(path)} is not a whole {compression} file: {printable(str(error))}.\n"
            "Fetch it again, or give it the extension of what it really is."
        ) from None


def _only_table(members: list[str], extensions: list[str], path: str) -> str:
    files = [member for member in members if not member.endswith("/") and not Path(member).name.startswith(".")]
    tables = [member for member in files if Path(member).suffix.lower() in extensions] or files
    if len(tables) != 1:
        raise FoldError(
            f"{printable(path)} must hold one table, but holds {quoted(tables) or 'none'}.\n"
            "Unzip it and name the one to read."
        )
    return tables[0]


def _spool(source: Any, stack: ExitStack) -> IO[bytes]:
    """Copy a stream so that it can be read twice: into memory, or if it is large, to a temporary file."""
    most_held = memory.room() // _SPOOL_SHARE
    file: IO[bytes] = io.BytesIO()
    while block := source.read(_BLOCK):
        if isinstance(file, io.BytesIO) and file.tell() + len(block) > most_held:
            held = file
            file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            file.write(held.getbuffer())
            del held
        file.write(block)
    file.seek(0)
    return file


def to_utf8(file: IO[bytes], encoding: str, name: str, stack: ExitStack) -> tuple[IO[bytes], str]:
    """Return the file in UTF-8, and the codec that gives its bytes back, byte-order mark included."""
    if encoding in ("utf-16", "utf-32"):
        # UTF-32's big-endian mark is that of UTF-16 after two zero bytes.
        is_big_endian = file.read(4).lstrip(b"\0").startswith(codecs.BOM_UTF16_BE)
        encoding += "-be" if is_big_endian else "-le"
        file.seek(0)
    try:
        transcoded = pa.transcoding_input_stream(pa.PythonFile(file, "r"), encoding, "utf-8")
        return _spool(transcoded, stack), encoding
    except UnicodeError as error:
        raise FoldError(
            f"{name} is not {encoding} text: {error}.\nName its encoding with {flag('encoding')}."
        ) from None


def compressor(path: str) -> Callable[[Any], Any]:
    """Return a function that compresses a block as `path` asks. Compressed blocks may follow each other."""
    compression = FileName.of(path).compression.lower()
    if compression == ".zst":
        return lambda block: pa.Codec("zstd", _FASTEST).compress(block)
    if compression == ".gz":  # Without a timestamp, the same rows give the same bytes.
        return partial(import_module(_MODULES[compression]).compress, compresslevel=_FASTEST, mtime=0)
    if compression in _MODULES:
        return import_module(_MODULES[compression]).compress
    return lambda block: block


class _Compressing(io.RawIOBase):
    def __init__(self, file: IO[bytes], path: str) -> None:
        self._file = file
        self._compress = compressor(path)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._file.write(self._compress(data))
        return len(data)


def compressing_file(file: IO[bytes], path: str) -> IO[bytes]:
    """Wrap a file to compress as `path` asks, for a library that does its own writing. Closing leaves `file` open."""
    return io.BufferedWriter(_Compressing(file, path), _BLOCK)


@contextmanager
def archived(file: IO[bytes], path: str) -> Iterator[IO[bytes]]:
    """Yield the file, or its one member if `path` names a zip archive."""
    name = FileName.of(path)
    if name.compression.lower() != ".zip":
        yield file
        return
    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=_FASTEST) as archive,
        archive.open(name.zip_member, "w", force_zip64=True) as member,
    ):
        yield member


def link_chain(path: str) -> list[str]:
    """List a path, and each that it leads to through symbolic links."""
    chain = [path]
    with suppress(OSError):  # The last is no link.
        while len(chain) <= _MOST_LINKS:
            chain.append(os.path.join(os.path.dirname(chain[-1]), os.readlink(chain[-1])))  # noqa: PTH115, PTH118, PTH120
    return chain
