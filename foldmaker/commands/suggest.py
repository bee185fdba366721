"""`suggest`: says which folds to make."""

import os
import shlex
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from foldmaker.advice.mirror import mirror
from foldmaker.advice.pair import Pair
from foldmaker.advice.planner import Planner
from foldmaker.advice.weighing import Advice, weigh
from foldmaker.formats.opening import is_path, open_companion, open_table
from foldmaker.options import Options
from foldmaker.output.transaction import Outputs
from foldmaker.report.candidate import Candidate
from foldmaker.report.saving import declare_report, write_report
from foldmaker.report.suggestion import Suggestion
from foldmaker.table.names import find_column
from foldmaker.table.table import Table
from foldmaker.util.messages import FoldError, as_flags, count, flag, printable
from foldmaker.util.streams import STDIO
from foldmaker.util.threads import progress


def suggest(train: Any, test: Any, options: Options) -> Suggestion:
    if options.model.target is not None:  # The files must be read as `make -y` will read them.
        options = Options.parse(options.given | {"stratify": options.model.target})
    with Outputs() as outputs, ExitStack() as stack:
        table = stack.enter_context(open_table(train, options.reading))
        test_table = None if test is None else stack.enter_context(_open_test(test, table, options))
        if options.reading.no_header and test_table is not None:
            _refuse_shifted_columns(table, test_table, options)
        outputs.watch([*table.files, *(test_table.files if test_table is not None else [])])
        declare_report(outputs, options.output.report)

        step = stack.enter_context(_steps(4 if test_table is None else 5))
        step()
        planner = Planner(table, _target_keyword(table, options))
        step()
        suspects = planner.suspects()
        step()
        if test_table is None:
            advice = weigh(planner, suspects)
            advice.reasons.append("Only the test set can settle which folds mirror it. If you have it, pass it too.")
        else:
            _name_frames((train, table, "the training frame"), (test, test_table, "the test frame"))
            pair = Pair(table, test_table, planner.features, planner.target)
            planner.features = pair.shared  # A model cannot use what the test set lacks.
            step()
            advice = mirror(planner, pair, suspects)
        suggestion = _suggestion(train, table, options, advice)
        write_report(suggestion, outputs, options.output.report)
    return suggestion


@contextmanager
def _steps(total: int) -> Iterator[Callable[[], object]]:
    """Show a progress bar during the block. Yield a function that moves it on by one step."""
    bar = progress(range(total), "Examining", total, lambda _: 1)
    try:
        yield lambda: next(bar)
    finally:
        deque(bar, maxlen=0)  # The bar leaves the screen once it has run to its end.


def _open_test(source: Any, train: Table, options: Options) -> Table:
    """Open the test set with the reading options that suit it. It may have another format, or no title lines."""
    reading = options.reading.with_known_names(train.names)
    if is_path(source) and train.file_name and os.fspath(source).endswith("".join(train.file_name[1:])):
        return open_table(source, reading)
    return open_companion(source, reading)


def _refuse_shifted_columns(train: Table, test: Table, options: Options) -> None:
    """Raise unless columns without names are in the same places. The test set may lack only a target at the end."""
    targets = [find_column(train, name) for name in _target_keyword(train, options).values()]
    if len(test.names) != len(train.names) and targets != [len(test.names)]:
        raise FoldError(
            f"{train.name} has {count(len(train.names), 'column')} and {test.name} has {len(test.names):,}, so without "
            "a header they cannot be matched.\nGive both files a header."
        )


def _name_frames(*tables: tuple[Any, Table, str]) -> None:
    for source, table, name in tables:
        if not is_path(source):
            table.name = name


def _target_keyword(table: Table, options: Options) -> dict[str, str]:
    """Return the keyword by which `make` balances the target, or none if there is no target."""
    keys = options.keys
    named = [(option, name) for option in ("as_class", "as_number", "stratify") for name in getattr(keys, option)]
    if len({find_column(table, name) for _, name in named}) > 1 or (keys.as_class and keys.as_number):
        raise FoldError(
            f"suggest takes one target, read in one way. Name it with {flag('target')}, {flag('as_class')} or "
            f"{flag('as_number')}."
        )
    return dict(named[:1])


def _suggestion(source: Any, table: Table, options: Options, advice: Advice) -> Suggestion:
    chosen, comparison, reasons = advice
    reading = {name: options.given[name] for name in options.reading.given}
    if reading.get("sep") == "\t":
        reading["sep"] = "tab"
    if "path" in reading:
        reading["path"] = list(reading["path"])
    flags = as_flags(chosen.keywords | reading)
    if is_path(source):
        path = os.fspath(source)
        if path.startswith("-") and path != STDIO:  # It would be taken for an option.
            path = f"./{path}"
        command = f"foldmaker make {shlex.quote(path)} {flags}".rstrip()
    else:
        arguments = ["train", *(f"{name}={value!r}" for name, value in chosen.keywords.items())]
        command = printable(f"fm.make_folds({', '.join(arguments)})")
    candidates = [
        Candidate(
            as_flags(trial.scheme), trial.keywords, comparison.score(trial), comparison.spread(trial), trial is chosen
        )
        for trial in comparison.scores
    ]
    notes = table.log.deduplicated()["notes"]
    return Suggestion(table.name, command, flags, chosen.keywords, reasons, comparison.metric, candidates, notes)
