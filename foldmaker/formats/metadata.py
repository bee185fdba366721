"""The rows that each side of a tree gets, as Hugging Face's imagefolder and audiofolder load them.

They are Parquet, since the loaders refuse sides whose column types differ. From CSV they would infer each side's types
anew, and one blank makes integers floats. They would also read 007 as 7, and a class called None as missing.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from foldmaker.table.names import distinct_names
from foldmaker.table.table import Retyped, Table
from foldmaker.util.arrays import Array, gather, to_arrow
from foldmaker.util.messages import quote
from foldmaker.values.coded import Coded

METADATA = "metadata.parquet"
_NAMES_FILES = re.compile(r"(?s)(?:.*_)?file_names?")  # The loaders open whatever such a column holds.


def typed_rows(table: Table, columns: Sequence[int]) -> pa.Table:
    """Read these columns whole, in the types that a Parquet output would have."""
    while True:
        with suppress(Retyped):
            schema = table.schema(columns)
            batches = [batch.rename_columns(schema.names).cast(schema) for batch in table.batches(columns)]
            return pa.concat_tables(batches)


class Metadata:
    def __init__(self, table: Table, columns: Sequence[int], paths: pa.Array, classes: Coded | None) -> None:
        """Take these columns of the table, and add the `paths` that the rows' samples now have, and their classes."""
        if table.is_index_leftover:
            columns = [column for column in columns if column not in table.index]
        rows = typed_rows(table, columns)
        names = []
        for name in rows.column_names:
            names.append(f"{name}_original" if _NAMES_FILES.fullmatch(name) else name)
            if names[-1] != name:
                table.log.guesses.append(
                    f"{METADATA} has {quote(name)} as {quote(names[-1])}, since loaders would open its old paths."
                )
        added = {"file_name": paths}
        self._metadata = {}
        # With metadata, the loaders no longer make a label of the class folders.
        if classes is not None and "label" not in names:
            added["label"] = to_arrow(classes.codes.astype(np.int64))
            features = {"label": {"names": classes.names(), "_type": "ClassLabel"}}
            self._metadata["huggingface"] = json.dumps({"info": {"features": features}})
        # The paths come after any column called image or audio, since the later of the two is loaded.
        self._names = distinct_names([*names, *added])
        self._columns = [*rows.columns, *added.values()]

    def write(self, side: Path, rows: Array) -> None:
        cells = [gather(column, rows) for column in self._columns]
        with (side / METADATA).open("xb") as file:
            pq.write_table(pa.Table.from_arrays(cells, self._names, metadata=self._metadata), file)
