"""The memory that a run may take."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from foldmaker.util import machine
from foldmaker.util.messages import FoldError, flag

_LIBRARIES = 40_000_000  # what Python, NumPy and Arrow hold before a run starts
_SLACK = 0.8  # Allocators keep some of what is freed, so plans use only this share of what is left.


@dataclass(frozen=True)
class Budget:
    aim: int  # Plans keep within this,
    limit: int  # and what cannot keep within this is refused.
    is_given: bool
    used_before: int | None  # by the process, which in a notebook holds much else

    @classmethod
    def of(cls, given: int | None) -> Budget:
        """Make a budget. A given size overrides the estimate of what is free, but not a limit of the system."""
        if given is None:
            available = machine.available_memory() + _LIBRARIES
            return cls(available // 2, available, False, machine.memory_in_use())
        size = min(given, machine.allowed_memory() + _LIBRARIES)
        return cls(size, size, size == given, machine.memory_in_use())


_budget = ContextVar[Budget | None]("budget", default=None)


@contextmanager
def budgeted(given: int | None) -> Iterator[None]:
    """Let the block take `given` bytes, or by default half of what is available."""
    token = _budget.set(Budget.of(given))
    try:
        yield
    finally:
        _budget.reset(token)


def budget() -> Budget:
    return _budget.get() or Budget.of(None)


def room() -> int:
    """Return the bytes that the next step may plan to take."""
    return _left_of(budget().aim)


def reserve() -> int:
    """Return what a step may take if `room` is too small to work in: half of what the limit still leaves."""
    return _left_of(budget().limit) // 2


def _left_of(bound: int) -> int:
    used_before = budget().used_before
    used = machine.memory_in_use()
    if used is None or used_before is None:
        return bound // 2
    return max(int(_SLACK * (bound - _LIBRARIES - max(used - used_before, 0))), 0)


def require(needed: int, purpose: str) -> None:
    """Raise if `needed` bytes are over the limit."""
    own = budget()
    if needed <= own.limit:
        return
    # The size is rounded up, and written as the option takes it.
    size = f"{math.ceil(needed / 10**7) * 10}MB" if needed < 10**9 else f"{math.ceil(needed / 10**8) / 10:g}GB"
    problem = f"{purpose} needs about {size} of memory"
    if own.is_given:
        raise FoldError(f"{problem}, which is more than {flag('memory')} allows.\nPass {flag('memory', size)} or more.")
    remedy = f"Free some, or pass {flag('memory', size)} to try all the same."
    if needed > machine.allowed_memory() + _LIBRARIES:
        remedy = "Raise the limit of the process or of its container."
    raise FoldError(f"{problem}, and only {own.limit // 10**6:,} MB is available.\n{remedy}")
