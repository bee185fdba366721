"""Finds the tags in a column, however its cells spell them."""
