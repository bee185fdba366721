"""What a kind of annotation gets from a folder, and what it gives to the folder's table and to new trees."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from foldmaker.formats.folder.levels import Place
from foldmaker.formats.folder.listing import Listing
from foldmaker.formats.folder.pairing import Pairing
from foldmaker.options import Reading
from foldmaker.util.arrays import Array
from foldmaker.util.messages import Log


class Contents(NamedTuple):
    """A folder whose samples are found. A row is a sample's place in `pairing.samples`."""

    listing: Listing
    places: list[Place]  # for each of the listing's folders
    pairing: Pairing
    options: Reading
    to_split: bool  # False if its old sides are to be checked
    log: Log


@dataclass
class Annotations:
    files: Array  # the unmatched files that were read, by their positions in the listing
    described: Array  # for each row, whether they give it a label
    columns: dict[str, pa.Array] = field(default_factory=dict)  # with a value for each row
    boxes: str | None = None  # the column of box classes that is balanced by default
    needed_by: Array | bool = False  # for each row, whether it is of no use unless something gives it a label

    def write(self, side: Path, rows: Array, paths: pa.Array) -> None:
        """Write one side's share of the files into its folder, in which these rows now have these paths."""
