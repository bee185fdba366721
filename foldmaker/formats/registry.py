"""The formats, by extension.

A format is a module with two names in it. `read(source, options)` opens a table, and `Writer` writes one and gives
the code that loads it. A module is imported only when a file of its format is met, which keeps start-up short.
"""

from dataclasses import dataclass
from importlib import import_module

from foldmaker.formats.writer import Writer
from foldmaker.options import Reading
from foldmaker.table.table import Table
from foldmaker.util.streams import Input


@dataclass(frozen=True)
class Format:
    name: str
    extensions: tuple[str, ...]  # the usual one first
    module: str
    is_text: bool = False  # Standard output and other streams get a text input's own format.

    def read(self, source: Input, options: Reading) -> Table:
        table: Table = import_module(self.module).read(source, options)
        return table

    @property
    def writer(self) -> type[Writer]:
        writer: type[Writer] = import_module(self.module).Writer
        return writer


CSV = Format("CSV", (".csv", ".tsv", ".tab", ".psv", ".txt", ".data", ".dat"), "foldmaker.formats.csv", is_text=True)
JSON = Format("JSON", (".jsonl", ".json", ".ndjson"), "foldmaker.formats.json", is_text=True)
PARQUET = Format("Parquet", (".parquet", ".pq", ".parq"), "foldmaker.formats.parquet")
FEATHER = Format("Feather", (".feather", ".arrow", ".ipc"), "foldmaker.formats.feather")
FORMATS = (CSV, JSON, PARQUET, FEATHER)


def registered(extension: str) -> Format | None:
    return next((found for found in FORMATS if extension.lower() in found.extensions), None)


def format_of(extension: str) -> Format:
    """Return the format of an extension. Text goes by many names, so any unknown one is CSV."""
    return registered(extension) or CSV


def format_names() -> str:
    *others, last = (found.name for found in FORMATS)
    return f"{', '.join(others)} or {last}"
