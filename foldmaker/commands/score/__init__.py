"""`score`: the cross-validation loop on a table's own splits."""
