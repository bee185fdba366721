"""The kinds of split, which registry.py lists, and the allocation that they share."""
