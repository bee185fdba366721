"""What CSV and JSON Lines share: one reader of lines, an index of them, and a writer that keeps their bytes."""
