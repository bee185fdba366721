"""A COCO file as a table."""

from collections.abc import Iterator, Sequence
from functools import reduce

import pyarrow as pa

from foldmaker.formats.boxes import class_lists
from foldmaker.formats.json import values
from foldmaker.formats.json.coco.reading import ParsedDocument
from foldmaker.formats.json.formatting import as_json
from foldmaker.formats.json.members import values_at_key
from foldmaker.formats.json.table import MAX_KEYS, inner_paths
from foldmaker.formats.writer import HasOwnWriter, Writer
from foldmaker.table.names import distinct_names
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, take, texts
from foldmaker.util.messages import FoldError, count

_FIRST_ROWS = 200  # whose inner keys are listed


class CocoTable(Table, HasOwnWriter):
    """A row for each image. Its columns are the images' keys, and then `classes`, with the category of each box."""

    reading_options = ("encoding",)
    has_types = False

    def __init__(self, document: ParsedDocument, writer: type[Writer]) -> None:
        if not len(document.images):
            raise FoldError(f"{document.name} is COCO, but lists no images. Check the file.")
        self.document = document
        self.own_writer = writer
        self.image_keys = document.image_members.keys
        if len(self.image_keys) > MAX_KEYS:
            raise FoldError(f"The images of {document.name} have more than {MAX_KEYS:,} keys between them, the limit.")
        names = texts(key.encode(errors="backslashreplace") for key in self.image_keys).to_pylist()
        if len(document.box_owners) or "categories" in document.members:
            names = distinct_names(["classes", *names])  # If the images have such a key, its column is classes.1.
            names.append(names.pop(0))
        super().__init__(document.name, names)
        self._classes = class_lists(document.box_owners, document.box_classes, len(self))
        self._raw_values: dict[int, pa.Array] = {}
        self.boxes = "classes" if len(document.box_owners) else None
        self.file_column = "file_name" if "file_name" in names else None
        self.nbytes = len(document.members["images"]) + self._classes.nbytes
        annotations = count(len(document.annotations), "annotation")
        self.log.guesses.append(f"Read COCO, with a row for each of {count(len(self), 'image')}, and {annotations}.")

    def __len__(self) -> int:
        return len(self.document.images)

    def where(self, row: int) -> str:
        return f"image {row + 1:,}"

    def _raw(self, column: int) -> pa.Array:
        """Return the values of an image's key as JSON."""
        if column not in self._raw_values:
            self._raw_values[column] = self.document.image_members.values(self.image_keys[column])
        return self._raw_values[column]

    def read(self, columns: Sequence[int], rows: Array | None = None) -> list[pa.ChunkedArray]:
        found = []
        for column in columns:
            outer, path = self.inner.get(column, (column, ()))
            is_key = outer < len(self.image_keys)
            cells = self._raw(outer) if is_key else self._classes
            if rows is not None:
                cells = take(cells, rows)
            found.append(pa.chunked_array([values.as_cells(reduce(values_at_key, path, cells)) if is_key else cells]))
        return found

    def inner_keys(self, column: int, wanted: str = "") -> list[tuple[str, ...]]:
        if column >= len(self.image_keys):
            return []
        if not wanted:
            return inner_paths(self._raw(column)[:_FIRST_ROWS])
        path = tuple(wanted.split("."))
        return [path] if reduce(values_at_key, path, self._raw(column)).null_count < len(self) else []

    def batches(self, columns: Sequence[int], for_text: bool = False) -> Iterator[pa.Table]:
        arrays = [self._to_write(column, for_text) for column in columns]
        yield pa.Table.from_arrays(arrays, [self.names[column] for column in columns])

    def _to_write(self, column: int, for_text: bool) -> pa.Array:
        """Return a column in the type that holds all its values. As text, numbers stay as they are written."""
        if column >= len(self.image_keys):
            return as_json(self._classes, self.names[column], self.log) if for_text else self._classes
        raw = self._raw(column)
        return values.as_cells(raw) if for_text else values.typed(raw, values.InferredType.of(raw))
