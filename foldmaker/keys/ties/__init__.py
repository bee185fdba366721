"""The ways in which rows are tied together: a file for each, listed in registry.py."""
