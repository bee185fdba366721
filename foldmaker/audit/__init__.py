"""Finds faults and hints, and measures folds. It judges any folds alike, so it never imports what makes them."""
