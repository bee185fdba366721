"""The names and sizes of parts, as `sizes` gives them."""

import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

from foldmaker.folds import ROLES, UNUSED, USUAL_PARTS
from foldmaker.options.kinds import EXTREME_NUMBER
from foldmaker.util.messages import FoldError, Log, count, flag, quote

DEFAULT_SIZES = "80/10/10"
MOST_PARTS = 100
_REST = "*"

Sizes = dict[str, Fraction | None]  # None is the part that takes the rest.


def read_sizes(value: Any) -> Sizes:
    names, amounts = _names_and_amounts(value)
    if not any(names):
        names = USUAL_PARTS.get(len(amounts), [])
    problem = _problem_with_names(names, len(amounts))
    if any(map(EXTREME_NUMBER.search, amounts)):
        raise _sizes_error(value, "each size must have under 40 digits, and an exponent under 100")
    try:
        numbers = [None if amount == _REST else Fraction(amount.removesuffix("%")) for amount in amounts]
    except ValueError, ZeroDivisionError:
        raise _sizes_error(value, "each size must be a number, or * for the rest") from None
    if any(number is not None and number <= 0 for number in numbers):
        problem = "each size must be above 0"
    elif numbers.count(None) > 1:
        problem = "only one part can take the rest"
    elif None in numbers and not all(amount == _REST or amount.isdecimal() for amount in amounts):
        problem = "beside a *, each size is a whole number of rows"
    if problem:
        raise _sizes_error(value, problem)
    return dict(zip(names, numbers, strict=True))


def _names_and_amounts(value: Any) -> tuple[list[str], list[str]]:
    if isinstance(value, Mapping):
        entries = [f"{name}={amount}" for name, amount in value.items()]
    elif isinstance(value, Iterable) and not isinstance(value, str):
        entries = list(map(str, value))
    else:
        entries = re.split("[/,:]", str(value))
    pairs = [entry.rpartition("=") for entry in entries]
    return [name.strip() for name, _, _ in pairs], [amount.strip() for _, _, amount in pairs]


def _problem_with_names(names: list[str], parts: int) -> str | None:
    if not 2 <= parts <= MOST_PARTS:
        return f"there must be from 2 to {MOST_PARTS} parts"
    if not names or not all(names):
        return "name every part, or leave two or three parts without names"
    if not all(re.fullmatch(r"\w[\w-]*", name) for name in names):
        return "a name becomes a file's, so it may have only letters, digits, - and _"
    if len({name.casefold() for name in names} - {ROLES[UNUSED]}) < parts:
        return f"the names must differ from each other, and from {quote(ROLES[UNUSED])}"
    return None


def _sizes_error(value: Any, problem: str) -> FoldError:
    return FoldError(
        f"{flag('sizes')} cannot be {quote(value)}: {problem}.\nWrite it as 80/10/10, or as train=*,dev=500,test=500."
    )


def rows_of(sizes: Sizes, rows: int) -> list[int]:
    """Return each part's number of rows. Sizes are shares, or else rows if one part takes the rest."""
    stated = [size for size in sizes.values() if size is not None]
    if None in sizes.values():
        rest = rows - sum(stated)
        counts = [int(rest if size is None else size) for size in sizes.values()]
    else:
        counts = _in_proportion(stated, rows)
    for name, size in zip(sizes, counts, strict=True):
        if size <= 0:
            raise FoldError(
                f"Of {count(rows, 'row')}, none is left for the part {quote(name)}. Change {flag('sizes')}."
            )
    return counts


def note_if_shares(sizes: Sizes, counts: list[int], log: Log) -> None:
    """Say that sizes were read as shares, if they could have been meant as numbers of rows."""
    whole = [size for size in sizes.values() if size is not None and size.denominator == 1]
    if len(whole) == len(sizes) and sum(whole) not in (100, sum(counts)):
        first, *others = sizes
        as_rows = ",".join([f"{first}=*", *(f"{name}={sizes[name]}" for name in others)])
        log.guesses.append(
            f"Read {flag('sizes')} as shares, which come to {'/'.join(f'{rows:,}' for rows in counts)} rows. "
            f"For numbers of rows, give one part the rest: {flag('sizes', as_rows)}."
        )


def _in_proportion(shares: list[Fraction], rows: int) -> list[int]:
    """Round each part down, and give the spare rows to the empty parts first, and then by greatest remainder."""
    whole = sum(shares)
    exact = [share * rows / whole for share in shares]
    counts = [int(size) for size in exact]
    by_need = sorted(range(len(exact)), key=lambda part: (counts[part] > 0, counts[part] - exact[part]))
    for part in by_need[: rows - sum(counts)]:
        counts[part] += 1
    # A part that is still empty takes a row from the largest.
    while 0 in counts and max(counts) > 1:
        counts[counts.index(max(counts))] -= 1
        counts[counts.index(0)] += 1
    return counts
