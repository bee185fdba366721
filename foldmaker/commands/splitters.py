"""Splits of bare arrays, for the scikit-learn splitters. They are those that a table of the same keys would get."""

from __future__ import annotations

from collections.abc import Iterator

from foldmaker.audit.spread import spreads
from foldmaker.folds import Folds, Roles
from foldmaker.keys import Keys
from foldmaker.planning.verify import verify
from foldmaker.schemes.allocator import Allocator
from foldmaker.schemes.kfold import note_large_group
from foldmaker.schemes.shuffle_split import shuffle_picks
from foldmaker.util.messages import FoldError, Log, count


def k_folds(keys: Keys, k: int, seed: int, log: Log) -> Folds:
    if k > keys.units:
        raise FoldError(f"n_splits={k} is more than the {count(keys.units, keys.unit_noun)}: a fold would be empty.")
    allocator = Allocator(keys, seed)
    folds = Folds("folds", allocator.folds(k), k)
    verify(keys, [folds])
    note_large_group(keys, k, log)
    for spread in spreads(keys, [folds]):
        spread.note_gaps(log, only_rare=allocator.folds_directly)
    return folds


def shuffle_splits(keys: Keys, splits: int, size: int, seed: int, *, exact: bool) -> Iterator[Roles]:
    """Each split validates on `size` rows, or as near as groups allow. See `shuffle_picks` for `exact`."""
    if size >= keys.rows or keys.units < 2:
        raise FoldError(
            f"A test_size of {count(size, 'row')} leaves nothing of {count(keys.units, keys.unit_noun)} to train on."
        )
    for valid in shuffle_picks(Allocator(keys, seed), size, splits, exact=exact):
        roles = Roles.of_valid("split", valid)
        verify(keys, [roles])
        yield roles
