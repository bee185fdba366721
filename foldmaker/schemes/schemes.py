"""From options and keys to the hold-out and the fold columns."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from foldmaker.arrays import Array, lookup, renumber, scatter
from foldmaker.folds import FoldColumn
from foldmaker.keys import Keys
from foldmaker.messages import FoldError, Log, count, quote
from foldmaker.options import Options, flag
from foldmaker.schemes import forward
from foldmaker.schemes.allocator import Dealer

MAX_SPLIT_COLUMNS = 1000


def dealer_for(keys: Keys, options: Options) -> Dealer:
    return Dealer(keys, None if options.no_shuffle else options.seed)


def _share(keys: Keys, option: str, fraction: float) -> int:
    size = math.ceil(fraction * keys.rows)
    if size >= keys.rows or keys.units < 2:
        whole = count(keys.rows, "row") if size >= keys.rows else "1 group"
        raise FoldError(f"{flag(option)} {fraction:g} of {whole} leaves nothing to train on. Set less aside.")
    return size


def hold_out(keys: Keys, options: Options, pinned: Array | None, log: Log) -> tuple[Array, Array]:
    """Masks of the rows held out and of the rest. Only the rows in a time gap are in neither."""
    size = _share(keys, "holdout", options.holdout or 0)
    if keys.times is None:
        held = (dealer := dealer_for(keys, options)).pick(size, pinned=pinned)
        if keys.groups is not None and keys.units <= 64 and pinned is None and (held == dealer.pick(size, 1)).all():
            log.notes.append("The seed has little or no effect on the hold-out: few sets of groups fit its size.")
        rest, reason = ~held, "groups stay whole" if pinned is None else "earlier rows keep their side"
    else:
        held, rest = forward.latest(keys.times, size, keys.times.length("gap", options.gap))
        reason = "equal times stay together"
    if not held.any():
        raise FoldError("--holdout has no rows to take: every row already has a fold in the --extend file.")
    if held.sum() != size:
        log.notes.append(f"The hold-out has {count(int(held.sum()), 'row')}, not {size:,}, since {reason}.")
    if between := int((~held & ~rest).sum()):
        log.notes.append(f"The gap before the hold-out covers {count(between, 'row')}, left out of both parts.")
    return held, rest


def refuse_too_many(option: str, columns: int) -> None:
    if columns > MAX_SPLIT_COLUMNS:
        number = f"{columns:,}" if columns < 10**30 else f"about 10^{int(math.log10(columns))}"
        lazy = " In Python, fm.splits(frame, leave_out=P) yields them one by one." * (option == "leave_out")
        raise FoldError(
            f"{flag(option)} would write {number} columns, over the limit of {MAX_SPLIT_COLUMNS:,}.\n"
            f"Ask for fewer splits.{lazy}"
        )


def leave_out_count(units: int, p: int, noun: str) -> int:
    if p >= units:
        raise FoldError(f"--leave-out {p} of {count(units, noun)} leaves nothing to train on. Leave out fewer.")
    return math.comb(units, p)


def left_out(unit_of: Array, units: int, p: int) -> Iterator[Array]:
    """The validation masks of leave-p-out, in LeavePOut's order."""
    for chosen in combinations(range(units), p):
        out = np.zeros(units, bool)
        out[list(chosen)] = True
        yield out[unit_of]


def _roles(splits: list[Array]) -> list[FoldColumn]:
    """A validation mask is already roles: False is TRAIN and True is VALID."""
    return [FoldColumn(f"split_{number}", roles.view(np.int8)) for number, roles in enumerate(splits)]


def _leave_out(dealer: Dealer, p: int, name: str) -> list[FoldColumn]:
    keys = dealer.keys
    splits = leave_out_count(keys.units, p, dealer.noun)
    if p > 1:
        refuse_too_many("leave_out", splits)
    if keys.groups is None:
        unit_of = scatter(np.empty(keys.rows, np.int32), dealer.order)
    else:
        seen = renumber(lookup(keys.groups, dealer.order), keys.units)[1]
        unit_of = lookup(np.argsort(seen).astype(np.int32), keys.groups)
    return [FoldColumn(name, unit_of, keys.units)] if p == 1 else _roles(list(left_out(unit_of, keys.units, p)))


def _by_splitter(keys: Keys, options: Options, log: Log) -> tuple[list[FoldColumn], str]:
    from foldmaker.schemes import splitter

    built = splitter.build(options)
    result, scheme = splitter.run(built, keys, MAX_SPLIT_COLUMNS, log), " ".join(repr(built).split())
    if isinstance(result, list):
        if len(result) > MAX_SPLIT_COLUMNS:
            refuse_too_many("splitter", max(splitter.count(built, keys), len(result)))
        return _roles(result), scheme
    return [FoldColumn(options.column, result, int(result.max()) + 1)], scheme


def make_columns(
    dealer: Dealer, options: Options, k: int, pinned: Array | None, log: Log
) -> tuple[list[FoldColumn], str]:
    """The columns that the scheme writes, and its name."""
    keys, name = dealer.keys, options.column
    if options.no_folds:
        return [], "Hold-out only"
    if options.splitter is not None:
        return _by_splitter(keys, options, log)
    if options.leave_out:
        return _leave_out(dealer, options.leave_out, name), f"Leave {count(options.leave_out, dealer.noun)} out"
    if keys.times:
        refuse_too_many("k", k)
        gap, window = keys.times.length("gap", options.gap), keys.times.length("window", options.window)
        limits = "".join(
            f", {limit} {getattr(options, limit)}" for limit in ("gap", "window") if limit in options.given
        )
        splits = forward.forward_splits(keys.times, k, gap, window)
        return splits, f"{k} forward splits by {quote(keys.times.name)}{limits}"
    if options.shuffle_split:
        refuse_too_many("k", k)
        size = _share(keys, "shuffle_split", options.shuffle_split)
        return _roles(list(dealer.picks(size, k))), f"{k} shuffle splits of {options.shuffle_split:g}"
    if options.repeats:
        refuse_too_many("repeats", options.repeats)
        columns = [FoldColumn(f"{name}_{r}", dealer.folds(k, r), k) for r in range(options.repeats)]
        return columns, f"{count(options.repeats, 'repeat')} of {k:,} folds"
    return [FoldColumn(name, dealer.folds(k, pinned=pinned), k)], f"{k:,} folds" + ", extended" * (pinned is not None)
