"""Writes outputs that change as one: files, directories and trees, with the rows in any order."""
