"""Turns the columns that folds depend on, or bare arrays, into integer codes."""

from foldmaker.keys.keys import Keys
from foldmaker.keys.reader import KeyReader

__all__ = ["KeyReader", "Keys"]
