"""Measures which samples a text names, and whether it says more about them than their names."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.folds import role_of
from foldmaker.util.arrays import Array, bincount, occurs, texts, to_arrow, to_numpy
from foldmaker.values.celltypes import matches

_BETWEEN_WORDS = r"[^\pL\pM\pN_.+-]+"
_FOLDERS = r"""[^\s"',;|<>]*[/\\]"""
_EXTENSION = r"\.[A-Za-z][A-Za-z0-9]{1,3}(?:\.gz)?\b"
_NO_LABEL = rf"^[0-9a-fA-F]{{32,}}$|^[_.+-]+$|.{_EXTENSION}$"  # a checksum, a rule, or a file that is not here
_MOST_HEADER_WORDS = 6
_MANY_LINES = 10  # Fewer could equal the number of samples by chance.


class Mentions(NamedTuple):
    is_named: Array  # for each sample
    says_more: bool  # about the samples
    has_preface: bool = False  # whether more than a header comes before the first name


def find_mentions(content: str, names: pa.Array) -> Mentions:
    """Look for these file names in a text of any format: with their extensions, or else without.

    A text without the names, but with a line for each sample and perhaps a header, describes them in their order.
    """
    whole = pc.replace_substring_regex(texts([content]), _FOLDERS, "")
    bare, stems = (pc.replace_substring_regex(cells, _EXTENSION, "") for cells in (whole, names))
    by_name, by_stem = _mentions(whole, names), _mentions(bare, stems)
    found = by_name if by_name.is_named.sum() > 1 or not by_stem.is_named.any() else by_stem
    is_line_by_line = len(names) >= _MANY_LINES and len(content.strip().splitlines()) - len(names) in (0, 1)
    if is_line_by_line and 2 * found.is_named.sum() < len(names):
        return Mentions(np.ones(len(names), bool), True)
    has_one_word_a_line = not matches(whole, r"\S[ \t,;:|=]+\S|<")[0]
    return found._replace(says_more=found.says_more and not has_one_word_a_line)


def _words(cells: pa.Array) -> tuple[pa.Array, Array]:
    """Return the words of all cells, and the cell of each."""
    lists = pc.split_pattern_regex(pc.utf8_normalize(cells, "NFKD"), _BETWEEN_WORDS)
    is_word = to_numpy(pc.binary_length(lists.flatten())) > 0
    return lists.flatten().filter(to_arrow(is_word)), to_numpy(pc.list_parent_indices(lists))[is_word]


def _mentions(content: pa.Array, names: pa.Array) -> Mentions:
    """Count a sample as named if the text has all words of its name, since a name may hold any separator."""
    words = _words(content)[0].dictionary_encode()
    vocabulary, codes = words.dictionary, to_numpy(words.indices)
    name_words, samples = _words(names)
    name_codes = to_numpy(pc.index_in(name_words, vocabulary), -1)
    is_named = occurs(samples, len(names)) & ~occurs(samples[name_codes < 0], len(names))
    if not is_named.any():
        return Mentions(is_named, False)
    in_text = bincount(codes, len(vocabulary))
    in_names = bincount(name_codes[is_named[samples]], len(vocabulary))
    is_name = in_names > 0

    # A label such as 1 may be a sample's stem too. It then occurs far more often than the other names.
    repeats = in_text[is_name] / in_names[is_name]
    if repeats.max() > 2 * max(np.median(repeats), 1):
        return Mentions(is_named, True)
    first = is_name[codes].argmax()
    has_preface = len(np.unique(codes[:first])) > _MOST_HEADER_WORDS
    # A header comes before the first name, and a key or a tag comes equally often with each.
    is_other = occurs(codes[first:], len(vocabulary)) & ~is_name & ~matches(vocabulary, _NO_LABEL)
    is_other &= (in_text % is_named.sum() != 0) | (is_named.sum() < 3)
    others = vocabulary.filter(to_arrow(is_other))
    return Mentions(is_named, any(not role_of(word.as_py(), variants=True) for word in others), has_preface)
