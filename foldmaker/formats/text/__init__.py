"""What CSV and JSON Lines share: one reader of lines, an index of where they lie, and a writer that keeps their bytes."""
