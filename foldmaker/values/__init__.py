"""What cells mean: numbers, dates, text and tags, and when two of them are the same."""
