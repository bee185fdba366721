"""Hashes of many texts at once, with NumPy. They are the same on every machine."""

import numpy as np
import pyarrow as pa

from foldmaker.util.arrays import Array, run_positions, take, to_arrow, to_offsets

_WORD = 8  # bytes
_ODD = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, whose multiples spread well
_STEPS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(_WORD + 1)], np.uint64)
_SLICE_BYTES = 1 << 19  # so that the work stays in the processor's cache
_FEW_WORDS = 8  # Values of up to this many are hashed one position at a time, which needs no list of all words.
_SAMPLE = 20_000  # values, among which most columns that repeat show it


def hashed(values: pa.Array) -> Array:
    """Return a 64-bit hash of each value of a string or binary array. A null counts as its stored bytes."""
    return hashed_spans(*to_offsets(values))


def hashed_spans(data: Array, offsets: Array) -> Array:
    hashes = np.empty(len(offsets) - 1, np.uint64)
    step = max(len(hashes) * _SLICE_BYTES // max(int(offsets[-1] - offsets[0]), 1), 1)
    for start in range(0, len(hashes), step):
        bounds = offsets[start : start + step + 1]
        hashes[start : start + step] = _hash_slice(data[bounds[0] : bounds[-1]], (bounds - bounds[0]).astype(np.intp))
    return hashes


def _hash_slice(data: Array, bounds: Array) -> Array:
    """Hash each value as the sum of its length and its 8-byte words, each mixed with its position."""
    padded = np.concatenate([data, np.zeros(_WORD * (_FEW_WORDS + 1), np.uint8)])
    word_at = np.ndarray(len(padded) - _WORD, "<u8", padded, strides=(1,))  # one starts at each byte
    starts = bounds[:-1]
    lengths = np.diff(bounds)
    counts = np.maximum(-(-lengths // _WORD), 1)
    sums = lengths.astype(np.uint64)
    if counts.max() <= _FEW_WORDS:
        for position in range(int(counts.max())):
            words = word_at[starts + _WORD * position] & _MASKS.take(lengths - _WORD * position, mode="clip")
            sums += _mixed(words, np.array([position], np.uint64))
        return sums
    positions = run_positions(counts)
    words = word_at[np.repeat(starts, counts) + _WORD * positions]
    lasts = np.cumsum(counts) - 1
    words[lasts] &= _MASKS[lengths - _WORD * (counts - 1)]
    return np.asarray(sums + np.add.reduceat(_mixed(words, positions.astype(np.uint64)), lasts - counts + 1))


def _mixed(words: Array, positions: Array) -> Array:
    """Mix words with their positions. A word of zeros gives 0, so a value may be padded to any length."""
    salts = (positions + np.uint64(1)) * _ODD
    words += salts
    return np.asarray(_scrambled(words) - _scrambled(salts))


def _scrambled(words: Array) -> Array:
    """Apply SplitMix64's finalizer in place. In it, each bit changes about half of all bits."""
    for shift, factor in _STEPS:
        words ^= words >> np.uint64(shift)
        words *= np.uint64(factor)
    words ^= words >> np.uint64(31)
    return words


def dictionary_encode(values: pa.Array) -> pa.DictionaryArray:
    """Dictionary-encode values. For many distinct ids, sorting hashes saves 25% on "make keyed.csv, --id uid"."""
    step = len(values) // _SAMPLE
    if step > 1 and not values.null_count:
        sample = take(values, np.arange(0, len(values), step))
        if are_distinct(hashed(sample)) and are_distinct(hashed(values)):
            positions = to_arrow(np.arange(len(values), dtype=np.int32))
            return pa.DictionaryArray.from_arrays(positions, values, safe=False)
    return values.dictionary_encode()


def are_distinct(hashes: Array) -> bool:
    ordered = np.sort(hashes)
    return not (ordered[1:] == ordered[:-1]).any()
