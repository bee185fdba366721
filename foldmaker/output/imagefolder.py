"""Warns of names in a tree by which Hugging Face's `imagefolder` would put files into the wrong split."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.folder.listing import as_text
from foldmaker.util.arrays import texts
from foldmaker.util.messages import Log, quote, quoted
from foldmaker.values.celltypes import matches

_KEYWORDS = {
    "train": "train|training",
    "validation": "validation|valid|dev|val",
    "test": "test|testing|eval|evaluation",
}
_MARK = "[-._ 0-9]"


def warn_of_split_words(paths: pa.Array, sides: Iterable[str], log: Log) -> None:
    """Add a note if a name in these paths, which are those within a side, is a word for another split.

    The loader gives a file to every split that a folder at any level of its path is named for. It goes by the
    files' own names only if no folder has such a name. `sides` are paths such as train or 0/valid.
    """
    paths = as_text(paths.cast(pa.binary()))
    side_names = texts(side.rpartition("/")[2] for side in sides)
    folders = pc.unique(pc.replace_substring_regex(paths, "[^/]+$", ""))
    names, end = pc.unique(pc.split_pattern(folders, "/").flatten()), f"(?:{_MARK}|$)"
    if not matches(pa.concat_arrays([side_names, names]), _pattern("|".join(_KEYWORDS.values()), end)).any():
        names, end = pc.replace_substring_regex(paths, "(?s)^.*/", ""), _MARK
    for split, keywords in _KEYWORDS.items():
        misread = names.filter(pc.match_substring_regex(names, _pattern(keywords, end)))
        if len(misread) and not matches(side_names, _pattern(keywords, end)).all():
            log.notes.append(
                f"Hugging Face's imagefolder goes by the name of {quoted(misread[:3].to_pylist(), 3, len(misread))}, "
                f"and would put such files of every side into its {quote(split)} split. Choose another name, or "
                "give the loader each side's folder in data_files."
            )


def _pattern(keywords: str, end: str) -> str:
    return f"(?:^|{_MARK})(?:{keywords}){end}"
