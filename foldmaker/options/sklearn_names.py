"""Tells what to type in place of an option that scikit-learn names otherwise."""

import re
from collections.abc import Collection

from foldmaker.util.messages import with_flags

_FOLD_COUNT = (
    "Use {k} for the number of folds.",
    "Use {sizes} to name the parts. Folds come from make, or make_folds in Python.",
    "Use {fraction} for the share to hold out, and then make_folds on the rest.",
    "The folds are those that the table has; {column} names their column.",
)
_SHARE = (
    "Use {sizes} for the size of each part, such as 80/20.",
    "Use {fraction} for the share to hold out.",
    "Use {holdout} for the share to set aside, or {shuffle_split} for the share that random splits validate on.",
    "Use split_holdout to set a share aside, or {shuffle_split} for the share that random splits validate on.",
)
_TARGET = ("Use {stratify} to name the column to balance.", "Use {target} to name the column to predict.")

# For each of scikit-learn's names, the advice is the first sentence whose options the function takes.
SKLEARN_ADVICE = {
    "n_splits": _FOLD_COUNT,
    "n_folds": _FOLD_COUNT,
    "cv": _FOLD_COUNT,
    "random_state": ("Use {seed} for the random seed.",),
    "groups": ("Use {group} to name the column whose rows stay together.",),
    "y": _TARGET,
    "target": _TARGET,
    "stratify": _TARGET,
    "test_size": _SHARE,
    "train_size": _SHARE,
    "n_repeats": ("Use {repeats} to repeat the folds.",),
    "shuffle": (
        "Rows are assigned at random unless you pass {no_shuffle}.",
        "Rows are assigned at random; {time} cuts them in order instead, and {seed} changes the draw.",
    ),
    "p": ("Use {leave_out} for the number of rows to leave out.",),
    "n_groups": ("Use {leave_out} with {group} for the number of groups to leave out.",),
    "max_train_size": ("Use {window} to limit the time that a split trains on.",),
    "estimator": ("Use {model} to choose the model.",),
    "scoring": ("Use {metric} to choose the metric.",),
}


def sklearn_advice(name: str, taken: Collection[str]) -> str | None:
    """Return a sentence that names our option for scikit-learn's `name`, if it is among the options `taken`."""
    for sentence in SKLEARN_ADVICE.get(name, ()):
        if all(option in taken for option in re.findall(r"\{(\w+)\}", sentence)):
            return with_flags(sentence)
    return None
