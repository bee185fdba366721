"""A module for each command. Each reads keys, assigns or reads folds, verifies, and writes."""
