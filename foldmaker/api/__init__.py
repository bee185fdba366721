"""The public functions and splitters. Their options are declared in foldmaker/options."""
