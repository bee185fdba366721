"""Each option is declared once, and every reader of a signature sees it."""

import inspect
from typing import Unpack

import pytest

import foldmaker as fm
from foldmaker.options.bundle import DECLARED
from foldmaker.options.keywords import KEYWORDS


@pytest.mark.parametrize("name", KEYWORDS)
def test_help_and_completion_see_the_keywords_that_type_checkers_do(name):
    function = getattr(fm, name)
    typed = KEYWORDS[name][0]
    assert function.__wrapped__.__annotations__["keywords"] == Unpack[typed]
    for option in typed.__annotations__:
        assert option in inspect.signature(function).parameters
        assert f"\n    {option}: {DECLARED[option].help[:5]}" in function.__doc__


def test_some_function_takes_each_option():
    taken = {option for name in KEYWORDS for option in inspect.signature(getattr(fm, name)).parameters}
    assert taken >= set(DECLARED)
