"""The kinds of tie that keep rows together: a file for each, listed in registry.py."""
