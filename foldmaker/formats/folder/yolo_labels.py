"""Reads YOLO label files. Each line is a class number, and then a box, a polygon, or a box with key points."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.folder.listing import Listing
from foldmaker.formats.folder.yolo_config import MAX_CLASSES, Config
from foldmaker.table.sample_files import in_steps, read_spans
from foldmaker.util.arrays import Array, bincount, nullify, run_positions, take, texts, to_numpy
from foldmaker.util.messages import FoldError, count, quote
from foldmaker.values.celltypes import cast, matches

_BOX_FIELDS = 5
_LEAST_POLYGON_FIELDS = 7
_TOLERANCE = 0.01  # Ultralytics lets coordinates lie this far outside 0 to 1.
_NUMBER = r"^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"


class Boxes(NamedTuple):
    files: Array  # for each box, its file's place among those that were read
    classes: Array


class _Lines(NamedTuple):
    """The lines of some files, without the blank ones."""

    files: Array
    classes: Array
    faulty: int  # how many lines are malformed
    first_fault: str | None


def read_boxes(listing: Listing, files: Array, config: Config | None) -> Boxes | None:
    """Read the boxes. Return None for other texts, such as captions: no config, and most lines are no boxes."""
    read = partial(_read_some, listing, files, config)
    pieces = in_steps(read, len(files), "Reading labels")
    lines = sum(len(piece.files) for piece in pieces)
    faulty = sum(piece.faulty for piece in pieces)
    if config is None and (not lines or 2 * faulty > lines):
        return None
    if faulty:
        first = next(piece.first_fault for piece in pieces if piece.first_fault)
        more = f" In all, {faulty:,} lines are malformed." if faulty > 1 else ""
        raise FoldError(f"{first}\nMend or remove the line.{more}")
    return Boxes(np.concatenate([piece.files for piece in pieces]), np.concatenate([piece.classes for piece in pieces]))


def _read_some(listing: Listing, files: Array, config: Config | None, some: slice) -> _Lines:
    sizes = listing.sizes[files[some]]
    contents = read_spans(listing.full_paths(files[some]), np.zeros_like(sizes), sizes)
    by_file = pc.split_pattern_regex(texts(data.decode("utf-8-sig", "replace") for data in contents), r"\r\n?|\n")
    line_counts = to_numpy(by_file.value_lengths())
    every_line = pc.ascii_trim_whitespace(by_file.flatten())
    filled = np.flatnonzero(to_numpy(pc.binary_length(every_line)))
    lines = take(every_line, filled)
    file_of_line = np.repeat(np.arange(len(line_counts)) + some.start, line_counts)[filled]

    classes, problems = _parse_lines(lines, config)
    is_faulty = np.logical_or.reduce(list(problems.values()))
    if not is_faulty.any():
        return _Lines(file_of_line, classes.astype(np.int32), 0, None)
    line = int(is_faulty.argmax())
    problem = next(problem for problem, is_meant in problems.items() if is_meant[line])
    number = run_positions(line_counts)[filled[line]] + 1
    fault = (
        f"Line {number:,} of {listing.shown(files[file_of_line[line]])} is not a YOLO label: {problem}. "
        f"It reads {quote(lines[line].as_py())}."
    )
    return _Lines(file_of_line, classes, int(is_faulty.sum()), fault)


def _parse_lines(lines: pa.Array, config: Config | None) -> tuple[Array, dict[str, Array]]:
    """Return each line's class, and for each possible problem a mask of the lines that have it."""
    by_line = pc.ascii_split_whitespace(lines)
    cells = by_line.flatten()
    parsed = cast(cells, pa.float64())
    if parsed is None:
        parsed = nullify(cells, ~matches(cells, _NUMBER)).cast(pa.float64())
    numbers = to_numpy(parsed, np.nan)
    lengths = to_numpy(by_line.value_lengths())
    positions = run_positions(lengths)
    line_of_field = np.repeat(np.arange(len(lengths)), lengths)
    classes = numbers[positions == 0]

    limit = len(config.names) if config else MAX_CLASSES
    known = f"{config.source} names only {count(limit, 'class')}" if config else "no data set has so many"
    is_coordinate = positions > 0
    if config and config.point_fields:
        fields = _BOX_FIELDS + config.point_fields
        wanted = f"kpt_shape calls for {fields} numbers"
        fits = lengths == fields
        is_coordinate &= positions < _BOX_FIELDS  # A key point's visibility may be 2.
    else:
        wanted = "a box has 5 numbers, and a polygon has a class and at least 3 pairs"
        is_polygon = (lengths >= _LEAST_POLYGON_FIELDS) & (lengths % 2 == 1)
        fits = (lengths == _BOX_FIELDS) | is_polygon
    is_outside = is_coordinate & ((numbers < -_TOLERANCE) | (numbers > 1 + _TOLERANCE))
    has_word = bincount(line_of_field[~np.isfinite(numbers)], len(lines)) > 0
    return classes, {
        "it must hold only numbers, with spaces between them": has_word,
        wanted: ~fits,
        "its class must be a whole number from 0 on": (classes < 0) | (classes != np.trunc(classes)),
        f"classes count from 0, and {known}": classes >= limit,
        "its coordinates must be shares of the image, from 0 to 1": bincount(line_of_field[is_outside], len(lines)) > 0,
    }
