"""Chooses folds for a table alone, by how much each suspected leak lifts the score of random folds."""

from typing import NamedTuple

from foldmaker.advice.planner import Comparison, Planner, Trial
from foldmaker.audit.hints import Hint
from foldmaker.util.messages import format_options

_MOST_SUSPECTS = 3
_LEAST_GAP = 0.05  # between two scores


class Advice(NamedTuple):
    chosen: Trial
    comparison: Comparison
    reasons: list[str]


def weigh(planner: Planner, suspects: list[Hint]) -> Advice:
    """Follow the first suspect that lowers the score, or else the first that is certain without a model.

    The largest gap does not win, since a stand-in such as a person's age often has a larger one than the person.
    """
    problems: list[str] = []
    tried = [(hint, trial) for hint in suspects[:_MOST_SUSPECTS] if (trial := planner.fit(hint.keywords, problems))]
    comparison = planner.compare([trial for _, trial in tried])
    random = comparison.score(planner.random)
    costly = [(hint, trial) for hint, trial in tried if random - comparison.score(trial) >= _LEAST_GAP]
    certain = [(hint, trial) for hint, trial in tried if hint.is_certain]
    if not costly and not certain:
        reasons = [
            f"The evidence for {format_options(**trial.scheme)} is weak, and the score does not back it."
            for _, trial in tried
        ]
        reasons.append(
            "Nothing in these columns speaks against random folds. That proves little if the rows share a source "
            "that no column names, or if the signal is in images, sound or text."
        )
        return Advice(planner.random, comparison, problems + reasons)

    hint, chosen = (costly or certain)[0]
    reasons = [hint.message]
    if costly:
        reasons.append(f"Random folds score {random - comparison.score(chosen):.2f} higher than these.")
    else:
        reasons.append("A quick model shows no clear gap, but a stronger one, or one that sees images or sound, may.")
    reasons += [str(other) for other, _ in certain if other is not hint]
    reasons.append("Only the test set can settle which folds mirror it. If you have it, pass it too.")
    return Advice(chosen, comparison, problems + reasons)
