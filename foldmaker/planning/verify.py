"""Checks the promises on the result itself, whatever made it, before anything is written."""

from foldmaker.audit.faults import leaks
from foldmaker.folds import ALWAYS_TRAINED, FoldColumn, Folds
from foldmaker.keys import Keys
from foldmaker.util.messages import FoldError, flag, quote


def verify(keys: Keys, columns: list[FoldColumn]) -> None:
    for fault in leaks(keys, columns):
        # foldmaker's own schemes never get here, so the cure is for someone else's.
        raise FoldError(
            f"These splits would break {flag('time' if fault.kind == 'future' else 'group')}. {fault}\n"
            f"Nothing was written. With {flag('splitter')}, choose one that keeps groups whole, or leave it out."
        )
    for column in columns:
        if type(column) is Folds and not ALWAYS_TRAINED <= column.values.min() <= column.values.max() < column.k:
            raise FoldError(f"Some row would have no fold in {quote(column.name)}. Nothing was written.")
        if column.has_empty_side():
            raise FoldError(f"A split of {quote(column.name)} would have no rows on one side. Make fewer folds.")
