"""Defines a hint: a possible leak, and the options that would prevent it."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from foldmaker.util.messages import as_flags, format_options

_ADVICE = {
    "group": "If the test set has other subjects than this table, keep each whole with",
    "shared": "If both columns name the same things, tie them with",
    "time": "If the model is to predict the future, split by time alone, with",
    "order": "If the test set is another stretch of the series, split by order alone, in blocks, with",
    "duplicate": "To keep them together, use",
}


@dataclass(frozen=True)
class Hint:
    kind: str  # a key of _ADVICE
    column: str | None
    count: int  # of the values, sets of equal rows, late rows or pairs of neighbours that leak
    message: str
    keywords: dict[str, Any]  # the suggested options, for `make_folds`
    pattern: str | None = None
    options: str = field(init=False)  # the suggested options, for `foldmaker make`
    is_certain: ClassVar[bool] = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "options", as_flags(self.keywords))

    @property
    def advice(self) -> str:
        return _ADVICE[self.kind]

    @property
    def cure(self) -> str:
        return format_options(**self.keywords)

    def __str__(self) -> str:
        return f"{self.message} {self.advice}: {self.cure}"


class Suspect(Hint):
    """A possible leak whose evidence is too weak for a hint."""

    is_certain = False
