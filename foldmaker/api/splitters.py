"""Cross-validators for scikit-learn. Importing this module imports it."""

import copy
import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.random import Generator, RandomState
from numpy.typing import NDArray
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state

from foldmaker.api.boundary import warn
from foldmaker.audit.spread import spreads
from foldmaker.folds import Folds, Roles, Sides
from foldmaker.keys import Keys
from foldmaker.keys.bare import keys_of, length_of
from foldmaker.planning.verify import verify
from foldmaker.schemes.allocator import Allocator
from foldmaker.schemes.kfold import note_large_group
from foldmaker.schemes.shuffle_split import shuffle_picks
from foldmaker.util.messages import FoldError, Log, count, quote
from foldmaker.values.column import Origin

Positions = NDArray[np.intp]
Seed = int | RandomState | Generator | None


class _Splitter(BaseCrossValidator):
    __metadata_request__split: ClassVar[dict[str, bool]] = {"groups": True}
    n_splits: int
    random_state: Seed

    def __init__(self, n_splits: int, least_splits: int, random_state: Seed) -> None:
        if not isinstance(n_splits, int | np.integer) or n_splits < least_splits:
            raise FoldError(f"n_splits must be a whole number, {least_splits} or more, not {quote(n_splits)}.")
        self.n_splits = n_splits
        self.random_state = random_state

    @abstractmethod
    def _sides(self, keys: Keys, seed: int, log: Log) -> Iterator[Sides]: ...

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Positions, Positions]]:
        """Return the training and validation positions of each split.

        `y` is balanced. It is classes, numbers, several columns of those, or a dense or sparse matrix of 0/1 labels.
        As in scikit-learn, text and whole numbers are classes. Rows with one value in `groups` stay on one side.
        """
        if X is None:
            raise FoldError("split needs X, for its number of rows.")
        origin = Origin("the arrays")
        keys = keys_of(length_of(X), y, None if _is_placeholder(X, groups) else groups, origin)
        all_sides = self._sides(keys, self._seed(), origin.log)
        warn(origin.log.notes, stacklevel=3)
        return ((np.flatnonzero(train), np.flatnonzero(valid)) for train, valid in all_sides)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def _seed(self) -> int:
        """Return a seed. As in scikit-learn, a number always gives the same, and None or a generator a new one."""
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        if isinstance(self.random_state, Generator):
            return int(self.random_state.integers(2**31 - 1))
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def __sklearn_clone__(self) -> Self:
        return copy.deepcopy(self)


class BalancedKFold(_Splitter):
    """k folds that balance `y` and keep `groups` whole. They are the folds of `fold_ids` with the same seed."""

    def __init__(self, n_splits: int = 5, random_state: Seed = 42, *, shuffle: bool = True) -> None:
        super().__init__(n_splits, 2, random_state)
        if not shuffle:
            raise FoldError(
                "BalancedKFold always assigns rows at random, so shuffle cannot be False.\n"
                "For folds in input order, use make_folds with no_shuffle=True, or with time= for a forecast."
            )
        self.shuffle = shuffle

    def _sides(self, keys: Keys, seed: int, log: Log) -> Iterator[Sides]:
        k = int(self.n_splits)
        if k > keys.units:
            units = count(keys.units, keys.unit_noun)
            raise FoldError(f"n_splits={k} is more than the {units}: a fold would be empty.")
        allocator = Allocator(keys, seed)
        folds = Folds("folds", allocator.folds(k), k)
        verify(keys, [folds])
        note_large_group(keys, k, log)
        for spread in spreads(keys, [folds]):
            spread.note_missing_classes(log, only_rare=allocator.folds_directly)
        return map(folds.sides, range(k))


class BalancedShuffleSplit(_Splitter):
    """Random splits that balance `y` and keep `groups` whole. `test_size` is a share of the rows, or their number."""

    test_size: float

    def __init__(self, n_splits: int = 5, test_size: float = 0.2, random_state: Seed = 42) -> None:
        super().__init__(n_splits, 1, random_state)
        is_share = isinstance(test_size, float | np.floating) and 0 < test_size < 1
        if not is_share and not (isinstance(test_size, int | np.integer) and test_size > 0):
            raise FoldError(f"test_size must be a share between 0 and 1, or a number of rows, not {quote(test_size)}.")
        self.test_size = test_size

    def _sides(self, keys: Keys, seed: int, log: Log) -> Iterator[Sides]:
        is_share = self.test_size < 1
        size = math.ceil(self.test_size * keys.rows) if is_share else int(self.test_size)
        if size >= keys.rows or keys.units < 2:
            units = count(keys.units, keys.unit_noun)
            raise FoldError(f"A test_size of {count(size, 'row')} leaves nothing of {units} to train on.")
        for valid in shuffle_picks(Allocator(keys, seed), size, self.n_splits, exact=not is_share):
            roles = Roles.of_valid("split", valid)
            verify(keys, [roles])
            yield roles.sides()


def _is_placeholder(X: Any, groups: Any) -> bool:
    """Detect what `lightgbm.cv` passes for data without groups: a flat, empty X and a group of 0 for every row."""
    is_flat = isinstance(X, np.ndarray) and X.ndim == 1 and X.dtype == np.float64
    return is_flat and isinstance(groups, np.ndarray) and groups.dtype == np.int32 and not groups.any()
