"""Writes some images of a COCO table as COCO, with their annotations. Folds become keys of the images."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.json.coco.document import as_objects
from foldmaker.formats.json.coco.table import CocoTable
from foldmaker.formats.json.formatting import as_json
from foldmaker.formats.loading import bytes_code
from foldmaker.formats.writer import Sink, Writer
from foldmaker.util.arrays import Array, combine_chunks, take, text, to_arrow, to_numpy
from foldmaker.util.streams import compressing_file


class CocoWriter(Writer):
    """Its batches hold only row numbers, since a file cannot be started before all its images are known."""

    table: CocoTable
    batch_bytes = 64 << 20

    def batches(self) -> Iterator[pa.Table]:
        yield pa.Table.from_arrays([to_arrow(np.arange(len(self.table)))], ["row"])

    @contextmanager
    def open(self, file: IO[bytes], rows: int) -> Iterator[Sink]:
        pieces = [np.zeros(0, np.intp)]
        yield Sink(lambda batch: to_numpy(combine_chunks(batch.column(0))), pieces.append)
        chosen = np.concatenate(pieces)
        with compressing_file(file, self.path) as stream:
            self.table.document.write(stream, chosen, self._images(chosen))

    def _images(self, rows: Array) -> Array:
        """Return these rows' records, with the chosen keys and the folds. The id stays, since annotations name it."""
        table = self.table
        keys = [key for column, key in enumerate(table.image_keys) if column in self.columns or key == "id"]
        if keys == table.image_keys and not self.folds:
            return np.asarray(table.document.images[rows])
        records = take(table.document.image_members.records_with(keys, ", "), rows)
        parts = [pc.utf8_slice_codeunits(records, 0, -1)]  # without the closing brace
        for column in self.folds:
            cells = as_json(take(column.cells(slice(None)), rows), column.name, table.log)
            parts += [text(f", {json.dumps(column.name)}: "), pc.fill_null(cells, text("null"))]
        return as_objects(pc.binary_join_element_wise(*parts, text("}"), text("")).view(pa.binary()).to_pylist())

    def loading_code(self) -> list[str]:
        modules, data = bytes_code(self.path)
        if self.folds:
            return [f"import json, {modules}", f"df = pd.DataFrame(json.loads({data})['images'])"]
        return [f"import json, {modules}", f"df = json.loads({data})"]
