"""How a line is cut into cells."""

from typing import NamedTuple

import numpy as np

from foldmaker.util.arrays import Array

QUOTE = ord('"')
BACKSLASH = ord("\\")
LF = ord("\n")
CR = ord("\r")
SPACE = ord(" ")
TAB = ord("\t")

WHITESPACE = "whitespace"  # the separator of aligned columns: any run of spaces and tabs within a line
STANDARD = "standard"  # A quote inside a quoted cell is doubled.
ESCAPED = "backslash"  # It may also follow a backslash, as a backslash then must.
UNQUOTED = "none"  # Quotes are ordinary characters, so each line is a record.


class Syntax(NamedTuple):
    sep: str  # one or more characters, WHITESPACE, or nothing if a line is a single cell
    quoting: str = STANDARD

    @property
    def joiner(self) -> str:
        """What to write between two cells."""
        return " " if self.sep == WHITESPACE else self.sep

    @property
    def width(self) -> int:
        """The bytes from the start of a separator to where the next cell may start."""
        return len(self.joiner.encode())

    def separator_starts(self, data: bytes, buffer: Array) -> Array:
        """Return a mask of the bytes at which a separator starts. `buffer` is the first part of `data`."""
        if self.sep == WHITESPACE:
            return _blanks_between_cells(buffer)
        sep = self.sep.encode()
        if len(sep) == 1:
            return np.asarray(buffer == sep[0])
        if not sep:
            return np.zeros(len(buffer), bool)
        return _changed_by(data, sep, bytes([sep[0] ^ 1]) + sep[1:])[: len(buffer)]

    def ends_cell(self, data: bytes, places: Array) -> Array:
        """Return whether the bytes at these positions belong to a separator or a line end."""
        found = np.frombuffer(data, np.uint8)[places]
        sep = self.sep.encode()
        if self.sep == WHITESPACE:
            in_separator = (found == SPACE) | (found == TAB)
        elif len(sep) == 1:
            in_separator = found == sep[0]
        else:
            in_separator = _changed_by(data, sep, bytes(byte ^ 1 for byte in sep))[places]
        return np.asarray(in_separator | (found == LF) | (found == CR))


LINES = Syntax("", UNQUOTED)


def _changed_by(data: bytes, old: bytes, new: bytes) -> Array:
    """Return a mask of the bytes that a replacement changes. As in splitting, matches do not overlap."""
    return np.asarray(np.frombuffer(data.replace(old, new), np.uint8) != np.frombuffer(data, np.uint8))


def _blanks_between_cells(buffer: Array) -> Array:
    """Return a mask of where runs of blanks start, except at either end of a line. The buffer ends with a line end."""
    is_blank = (buffer == SPACE) | (buffer == TAB)
    edges = np.flatnonzero(np.diff(is_blank, prepend=False))
    starts = edges[::2]
    stops = edges[1::2]
    is_break = (buffer == LF) | (buffer == CR)
    # The byte before the first is the last, which is a line end.
    is_between = ~is_break[starts - 1] & ~is_break[stops]
    mask = np.zeros(len(buffer), bool)
    mask[starts[is_between]] = True
    return mask


def without_escapes(buffer: Array) -> Array:
    """Return the bytes with a space in place of each escaped quote, so that all remaining quotes count."""
    backslashes = np.flatnonzero(buffer[:-1] == BACKSLASH)
    # In a run of backslashes, the first escapes the second, the third escapes the fourth, and so on.
    starts_run = np.diff(backslashes, prepend=-2) > 1
    run_starts = np.maximum.accumulate(np.where(starts_run, backslashes, 0))
    escaped = backslashes[(backslashes - run_starts) % 2 == 0] + 1
    quotes = escaped[buffer[escaped] == QUOTE]
    if not len(quotes):
        return buffer
    cleared = buffer.copy()
    cleared[quotes] = SPACE
    return cleared
