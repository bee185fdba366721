"""Formats numbers and lengths of time for a report."""

from foldmaker.util.messages import count

_SECONDS = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:,.5g}"


def roughly(value: float) -> str:
    return number(float(f"{value:.3g}"))


def duration(length: float, in_seconds: bool) -> str:
    """Format the distance between two times. If those are plain numbers, so is this."""
    if not in_seconds:
        return number(length)
    unit = next((unit for unit, seconds in _SECONDS.items() if length >= seconds), "second")
    amount = length / _SECONDS[unit]
    amount = round(amount, 1) if amount >= 1 else float(f"{amount:.2g}")
    return count(int(amount), unit) if amount.is_integer() else f"{amount:,} {unit}s"
