"""How deeply the lists and structs of a column may be nested."""

from collections.abc import Iterable

import pyarrow as pa

from foldmaker.util.messages import FoldError, flag, quote

PARQUET_LIMIT = 49  # pyarrow reads schemas of up to 100 levels, and a list takes two.
FEATHER_LIMIT = 63  # Arrow's own


def depth(kind: pa.DataType) -> int:
    """Count the levels of lists and structs in a type. A map is a list of structs."""
    levels = 0
    kinds = [kind]
    while True:
        stored = [getattr(kind, "storage_type", kind) for kind in kinds]
        kinds = [kind.field(place).type for kind in stored for place in range(kind.num_fields)]
        if not kinds:
            return levels
        levels += 1


def refuse_deeper(fields: Iterable[pa.Field], limit: int, format_name: str) -> None:
    for field in fields:
        if depth(field.type) > limit:
            raise FoldError(
                f"{format_name} cannot hold the column {quote(field.name)}, which is nested more than {limit} levels "
                f"deep.\nFlatten it, or choose other columns with {flag('only')}."
            )
