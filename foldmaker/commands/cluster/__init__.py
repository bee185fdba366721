"""Folds on Dask: count in each partition, allocate from the counts, stamp each partition."""
