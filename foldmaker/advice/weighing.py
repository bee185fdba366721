"""Chooses folds for a table alone, by how much each suspected leak lifts the score of random folds."""

from typing import NamedTuple

from foldmaker.advice.planner import Comparison, Planner, Trial
from foldmaker.audit.hints import Hint
from foldmaker.util.messages import format_options
from foldmaker.util.threads import progress

_MOST_SUSPECTS = 3
_LEAST_GAP = 0.05  # between two scores


class Advice(NamedTuple):
    chosen: Trial
    comparison: Comparison
    reasons: list[str]


def weigh(planner: Planner, suspects: list[Hint]) -> Advice:
    """Follow the best suspect. One with weak evidence counts only if it also lowers the score, beyond chance.

    The largest gap does not win, since a stand-in such as a person's age often has a larger one than the person.
    """
    reasons: list[str] = []
    planned = progress(suspects[:_MOST_SUSPECTS], "Making folds", min(len(suspects), _MOST_SUSPECTS), lambda _: 1)
    tried = {trial: hint for hint in planned if (trial := planner.fit(hint.keywords, reasons))}
    comparison = planner.compare(list(tried))
    gaps = {trial: comparison.score(planner.random) - comparison.score(trial) for trial in tried}
    certain = [trial for trial, hint in tried.items() if hint.is_certain]
    backed = certain or [trial for trial in tried if gaps[trial] >= max(_LEAST_GAP, 2 * comparison.error(trial))]
    if not backed:
        reasons += [
            f"The evidence for {format_options(**trial.scheme)} is weak, and the score does not back it."
            for trial in tried
        ]
        reasons.append(
            "Nothing in these columns speaks against random folds. That proves little if the rows share a source "
            "that no column names, or if the signal is in images, sound or text."
        )
        return Advice(planner.random, comparison, reasons)

    chosen = next((trial for trial in backed if gaps[trial] >= _LEAST_GAP), backed[0])
    reasons.insert(0, tried[chosen].message)
    if gaps[chosen] >= _LEAST_GAP:
        reasons.append(f"Random folds score {gaps[chosen]:.2f} higher than these.")
    elif comparison.metric:
        reasons.append("A quick model shows little gap, but a stronger one, or one that sees images or sound, may.")
    reasons += [str(tried[trial]) for trial in certain if trial is not chosen]
    return Advice(chosen, comparison, reasons)
