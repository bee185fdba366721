"""From the keys of a table to a verified plan, with any hold-out."""
