"""Measures folds, finds their faults and renders the report. It never learns how they were made."""
