"""Tools that know nothing of folds: arrays, threads, memory, streams and messages."""
