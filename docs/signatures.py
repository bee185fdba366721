"""Writes the declared options into the signatures and docstrings of the public functions."""

import json
import re
from pathlib import Path

from foldmaker.messages import with_flags
from foldmaker.options.bundle import DECLARED
from foldmaker.options.takes import TAKES

MODULES = [Path(__file__).parent.parent / "foldmaker/api" / name for name in ("making.py", "splitting.py", "using.py")]
FUNCTION = re.compile(
    r"(?P<own>^def (?P<name>\w+)\(.*?    # Written by `make docs`:\n).*?"
    r"(?P<text>^\) -> .*?    Args:\n.*?\n)(?:\n    Options:\n.*?\n)?(?=    \"\"\")",
    re.MULTILINE | re.DOTALL,
)


def parameter(option):
    if option.default is False:
        return f"{option.name}: bool = False"
    default = json.dumps(option.default) if option.default else "None"
    return f"{option.name}: {option.kind.annotation} | None = {default}"


def rewritten(function):
    options = [DECLARED[name] for name in TAKES[function["name"]]]
    keywords = [option for option in options if f"    {option.name}: " not in function["own"]]
    parameters = "".join(f"    {parameter(option)},\n" for option in keywords)
    lines = "".join(f"        {option.name}: {with_flags(option.help)}\n" for option in options)
    return f"{function['own']}{parameters}{function['text']}\n    Options:\n{lines}"


def current(module):
    """What the module's text should be."""
    return FUNCTION.sub(rewritten, module.read_text(encoding="utf-8"))


if __name__ == "__main__":
    for module in MODULES:
        module.write_text(current(module), encoding="utf-8")
