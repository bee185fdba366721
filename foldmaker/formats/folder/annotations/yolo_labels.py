"""Reads YOLO label files. Each line is a class number, and then a box, a polygon, or a box with key points."""

from codecs import BOM_UTF8
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.folder.annotations.yolo_config import MAX_CLASSES, Config
from foldmaker.formats.folder.listing import Listing
from foldmaker.table.sample_files import in_steps, read_spans
from foldmaker.util.arrays import Array, nullify, occurs, run_positions, take, texts, to_numpy
from foldmaker.util.messages import FoldError, count, quote
from foldmaker.values.celltypes import cast, matches

_BOX_FIELDS = 5
_LEAST_POLYGON_FIELDS = 7
_TOLERANCE = 0.01  # Ultralytics lets coordinates lie this far outside 0 to 1.
_IMAGE_FORMATS = frozenset(
    {".avif", ".bmp", ".dng", ".heic", ".heif", ".jp2", ".jpeg", ".jpg", ".mpo", ".png", ".tif", ".tiff", ".webp"}
)
_SHARES = "its coordinates must be shares of the image, from 0 to 1"
_LINE_END = r"\r\n|[\n-\r\x1c-\x1e\x{85}\x{2028}\x{2029}]"  # as in str.splitlines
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


def refuse_unloadable(listing: Listing, images: Array, labels: Array) -> None:
    """Raise if Ultralytics would pass over some images of a tree, for their format or for a mark in their labels."""
    if len(skipped := images[~listing.has_extension(_IMAGE_FORMATS)[images]]):
        raise FoldError(
            f"Ultralytics would skip {listing.kinds(skipped)}, since it reads no such format: "
            f"{listing.examples(skipped)}.\nConvert them to .jpg or .png. A .jfif or .jpe file only needs to be "
            "renamed to .jpg."
        )

    def have_marks(some: slice) -> list[bool]:
        starts = np.zeros_like(labels[some])
        return [data == BOM_UTF8 for data in read_spans(listing.full_paths(labels[some]), starts, starts + 3)]

    if len(marked := labels[np.concatenate(in_steps(have_marks, len(labels), "Checking labels"))]):
        raise FoldError(
            f"Ultralytics would skip the images of {count(len(marked), 'label file')} with a byte order mark: "
            f"{listing.examples(marked)}.\nSave them as UTF-8 without one."
        )


def _read_some(listing: Listing, files: Array, config: Config | None, some: slice) -> _Lines:
    sizes = listing.sizes[files[some]]
    contents = read_spans(listing.full_paths(files[some]), np.zeros_like(sizes), sizes)
    by_file = pc.split_pattern_regex(texts(data.decode("utf-8-sig", "replace") for data in contents), _LINE_END)
    line_counts = to_numpy(by_file.value_lengths())
    every_line = pc.utf8_trim_whitespace(by_file.flatten())
    filled = np.flatnonzero(to_numpy(pc.binary_length(every_line)))
    lines = take(every_line, filled)
    file_of_line = np.repeat(np.arange(len(line_counts)) + some.start, line_counts)[filled]

    classes, problems = _parse_lines(lines, file_of_line - some.start, config)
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


def _parse_lines(lines: pa.Array, file_of_line: Array, config: Config | None) -> tuple[Array, dict[str, Array]]:
    """Return each line's class, and for each possible problem a mask of the lines that have it."""
    by_line = pc.utf8_split_whitespace(lines)
    cells = by_line.flatten()
    parsed = cast(cells, pa.float64())
    if parsed is None:
        parsed = nullify(cells, ~matches(cells, _NUMBER)).cast(pa.float64())
    numbers = to_numpy(parsed.cast(pa.float32()), np.nan)  # Ultralytics compares at this precision.
    lengths = to_numpy(by_line.value_lengths())
    line_of_field = np.repeat(np.arange(len(lengths)), lengths)
    is_finite = np.isfinite(numbers)
    numbers = np.where(is_finite, numbers, 0)
    classes = numbers[run_positions(lengths) == 0]

    limit = len(config.names) if config else MAX_CLASSES
    known = f"{config.source} names only {count(limit, 'class')}" if config else "no data set has so many"
    if config and config.key_points:
        shape_problems = _pose_problems(numbers, lengths, *config.key_points)
    else:
        shape_problems = _box_problems(numbers, lengths, file_of_line)
    return classes, {
        "it must hold only numbers, with spaces between them": occurs(line_of_field[~is_finite], len(lines)),
        "its class must be a whole number from 0 on": (classes < 0) | (classes != np.trunc(classes)),
        f"classes count from 0, and {known}": classes >= limit,
        **shape_problems,
    }


def _box_problems(numbers: Array, lengths: Array, file_of_line: Array) -> dict[str, Array]:
    """Judge boxes and polygons. Of a polygon only the box around it counts, so a vertex may lie outside the image."""
    is_box = lengths == _BOX_FIELDS
    in_polygon_file = np.isin(file_of_line, file_of_line[lengths >= _LEAST_POLYGON_FIELDS])
    is_polygon = in_polygon_file & (lengths > 1) & (lengths % 2 == 1) & ~is_box
    is_mixed = np.zeros(len(lengths), bool)  # One line a file, lest such labels be taken for captions.
    mixed = np.flatnonzero(is_box & np.isin(file_of_line, file_of_line[is_polygon]))
    is_mixed[mixed[np.unique(file_of_line[mixed], return_index=True)[1]]] = True

    boxes = np.zeros((len(lengths), 4), np.float32)
    boxes[is_box] = numbers[np.repeat(is_box, lengths)].reshape(-1, _BOX_FIELDS)[:, 1:]
    vertices = numbers[np.repeat(is_polygon, lengths) & (run_positions(lengths) > 0)].reshape(-1, 2)
    vertex_counts = lengths[is_polygon] // 2
    starts = np.cumsum(vertex_counts) - vertex_counts
    low, high = np.minimum.reduceat(vertices, starts), np.maximum.reduceat(vertices, starts)
    with np.errstate(over="ignore"):
        boxes[is_polygon] = np.hstack([(low + high) / 2, high - low])
    return {
        "a box has 5 numbers, and a polygon has a class and at least 3 pairs": ~(is_box | is_polygon),
        "it is a box in a file of polygons, and a file may hold only one kind": is_mixed,
        _SHARES: _is_negative(boxes) | (boxes > 1 + _TOLERANCE).any(axis=1),
    }


def _pose_problems(numbers: Array, lengths: Array, points: int, dimensions: int) -> dict[str, Array]:
    """Judge poses. Their boxes have no upper limit, and a key point whose visibility is 0 may lie anywhere."""
    fields = _BOX_FIELDS + points * dimensions
    fits = lengths == fields
    poses = numbers[np.repeat(fits, lengths)].reshape(-1, fields)
    key_points = poses[:, _BOX_FIELDS:].reshape(-1, points, dimensions)
    key_points = key_points * (key_points[:, :, 2:] != 0).all(axis=2, keepdims=True)
    is_beyond = (key_points[:, :, :2] > 1 + _TOLERANCE).any(axis=2) | (key_points < -_TOLERANCE).any(axis=2)
    is_outside = np.zeros(len(lengths), bool)
    is_outside[fits] = _is_negative(poses[:, 1:_BOX_FIELDS]) | is_beyond.any(axis=1)
    return {f"kpt_shape calls for {fields} numbers": ~fits, _SHARES: is_outside}


def _is_negative(boxes: Array) -> Array:
    """Mark the boxes whose centre is too far below 0, or whose width or height is below it at all."""
    return np.asarray((boxes < np.array([-_TOLERANCE, -_TOLERANCE, 0, 0], np.float32)).any(axis=1))
