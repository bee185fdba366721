"""The ways to split a table: a file for each, listed in registry.py."""
