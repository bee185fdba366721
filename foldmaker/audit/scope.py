"""What a run has checked, and what it could not check because nobody said what to look for."""

from __future__ import annotations

from typing import Any

from foldmaker.messages import quote
from foldmaker.options import Options, flag


def scope(options: Options) -> dict[str, Any]:
    """The `checked` and `not_checked` of a report."""
    checked = ["every row has a fold"]
    not_checked = []
    if options.links is not None:
        checked.append("linked rows are together")
    if options.group:
        checked.append(f"groups of {' and '.join(map(quote, options.group))} are whole")
    else:
        not_checked.append(f"groups ({flag('group').partition('/')[0]})")
    if options.time is not None:
        checked.append(f"training comes first in {quote(options.time)}")
    else:
        not_checked.append(f"time order ({flag('time')})")
    if options.duplicates:
        checked.append("equal rows are together")
    else:
        not_checked.append(f"equal rows ({flag('duplicates')})")
    if options.holdout_file is not None:
        checked.append("the hold-out is apart")
    return {"checked": checked, "not_checked": not_checked}
