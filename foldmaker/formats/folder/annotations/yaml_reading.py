"""Reads YAML within limits, since a few lines of it can stand for billions of values."""

from itertools import chain
from typing import Any

import yaml
from yaml.constructor import BaseConstructor, SafeConstructor

_MAX_DEPTH = 50
_MAX_VALUES = 1_000_000
_TOO_DEEP = f"it is nested more than {_MAX_DEPTH} levels deep, which is the limit"


def parse(text: str) -> tuple[Any, Any]:
    """Return the document with typed values, and with all as text. Raise a ValueError that says what is wrong."""
    try:
        root = yaml.compose(text, yaml.SafeLoader)
        if root is None:
            return None, None
        _check_size(root)
        spelled = BaseConstructor().construct_document(root)
        return _Constructor().construct_document(root), spelled
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except (yaml.YAMLError, OverflowError) as error:  # An escape can name a character that does not exist.
        raise ValueError(" ".join(str(error).split())) from None


def _check_size(root: yaml.Node) -> None:
    """Raise if the document is too deep or too large. An alias counts as all that it stands for."""
    level = [root]
    values = 0
    for _ in range(_MAX_DEPTH + 1):
        collections = [node for node in level if isinstance(node, yaml.CollectionNode)]
        if not collections:
            return
        values += sum(len(node.value) for node in collections)
        if values > _MAX_VALUES:
            raise ValueError(f"it has more than {_MAX_VALUES:,} values, which is the limit")
        level = []
        for node in collections:
            level += node.value if isinstance(node, yaml.SequenceNode) else chain.from_iterable(node.value)
    raise ValueError(_TOO_DEEP)


class _Constructor(SafeConstructor):
    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        """Construct a value. PyYAML lets any error through for one that does not fit its tag, as in `!!bool foo`."""
        try:
            value = super().construct_object(node, deep)
            str(value)  # An integer can be too long for Python to write again.
        except ArithmeticError, AttributeError, LookupError, TypeError, ValueError:
            problem = f"the value on line {node.start_mark.line + 1} is not a valid {node.tag.rpartition(':')[2]}"
            raise yaml.YAMLError(problem) from None
        return value
