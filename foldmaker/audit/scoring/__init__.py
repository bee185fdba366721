"""Cross-validates a model on the splits of a table."""
