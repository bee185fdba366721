"""An Arrow table or record batch as a table."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from foldmaker.folds import FoldColumn
from foldmaker.formats.frames.frame import Frame
from foldmaker.formats.writer import schema_with_folds
from foldmaker.util.arrays import Array, gather, plain, takeable_type


class ArrowFrame(Frame):
    def _key(self, position: int, rows: Array | None) -> pa.Array | pa.ChunkedArray:
        column = plain(self.frame.column(position))
        return column if rows is None else gather(column, rows)

    def _stored(self, columns: Sequence[int]) -> pa.Table:
        part = self.frame.select(list(columns))
        arrays = [plain(column) for column in part.columns]
        # Rows of a view type cannot be gathered, and no file format tells it from the plain type.
        arrays = [array.cast(takeable_type(array.type)) if "_view" in str(array.type) else array for array in arrays]
        fields = [field.with_type(array.type) for field, array in zip(part.schema, arrays, strict=True)]
        return pa.Table.from_arrays(arrays, schema=pa.schema(fields, part.schema.metadata))

    def select(self, columns: Sequence[int], rows: Array | None, folds: Sequence[FoldColumn] = ()) -> Any:
        part = self.frame.select(list(columns))
        arrays = part.columns if rows is None else [gather(column, rows) for column in part.columns]
        cells = [column.cells(slice(None) if rows is None else rows) for column in folds]
        schema = schema_with_folds(part.schema, folds, None if rows is None else len(rows))
        return type(part).from_arrays([*arrays, *cells], schema=schema)
