"""Arrays in, arrays out: decides which fold each row is in."""
