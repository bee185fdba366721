"""Ties the rows whose ids are listed together."""

import codecs
import math
import os
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.keys.ties.tie import Tie, TieInputs, TieKind, components
from foldmaker.options import KeyOptions
from foldmaker.util.arrays import texts
from foldmaker.util.messages import FoldError, count, flag, printable, quote, quoted
from foldmaker.values.coded import translated
from foldmaker.values.items import flattened, split_items
from foldmaker.values.matching import joined
from foldmaker.values.text import decoded, normalized


class ByLinks(TieKind):
    """Ties linked ids. An id that the table lacks still links the ids that are listed with it."""

    option = "links"

    @classmethod
    def promise(cls, options: KeyOptions) -> str:
        return "linked rows are together"

    def ties(self, inputs: TieInputs) -> list[Tie]:
        id_column = inputs.ids
        assert id_column is not None
        name, lists = _read_links(self.options.links)
        items, line_of_item = flattened(lists)
        own = id_column.as_ids()
        listed = id_column.with_values(items).as_ids()

        # Give the table's ids and the listed ones one numbering. Those numbers are the nodes that lines connect.
        unquoted = pa.chunked_array([pc.utf8_trim(listed.values.cast(pa.string()), '"')])
        nodes = id_column.with_values(joined(id_column.distinct(own), unquoted)).as_ids()
        own_nodes, listed_nodes = np.split(nodes.codes, [len(own.values)])
        unknown = np.flatnonzero(~np.isin(listed_nodes, own_nodes))
        if len(unknown):
            examples = quoted(listed.names(unknown[:5]), 5, len(unknown))
            problem = f"{count(len(unknown), 'id')} in {name} matched no {quote(id_column.name)}: {examples}."
            if len(unknown) == len(listed_nodes) and not inputs.is_partial:
                raise FoldError(f"{problem}\nCheck that {flag('id')} names the column that the links refer to.")
            self.table.log.notes.append(problem)

        members = translated(listed_nodes, listed.codes)
        is_real = members >= 0
        set_of_node = components(members[is_real], line_of_item[is_real], len(nodes.values))
        codes = translated(set_of_node[own_nodes], own.codes)
        return [Tie("link", name, codes, own.name_at, "linked set", f"of {name}")]


def _read_links(links: Any) -> tuple[str, pa.Array]:
    """Return what to call the links, and each line's ids as text."""
    if isinstance(links, str | os.PathLike):
        lines = Path(links).read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()
        text = normalized(decoded(texts(lines).view(pa.binary())))
        return printable(os.fspath(links)), split_items(text, "\t|;, ")
    if hasattr(links, "iloc"):
        links = links.astype(object).where(links.notna(), None)  # As objects, integers beside floats stay exact.
    if hasattr(links, "to_numpy"):
        links = links.to_numpy()
    lines_of_ids = list(links) if np.iterable(links) else [""]
    if any(isinstance(line, str) or not np.iterable(line) for line in lines_of_ids):
        raise FoldError("links must be a path, or lists of ids such as [['a', 'b'], ['c', 'd', 'e']].")
    spelled = [[str(item) for item in line if not _is_missing(item)] for line in lines_of_ids]
    return "the links", pa.array(spelled, pa.list_(pa.string()))


def _is_missing(item: Any) -> bool:
    return item is None or (isinstance(item, float) and math.isnan(item))
