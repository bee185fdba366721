"""One module for each thing that foldmaker does. Data flows one way: read keys, assign, verify, write."""
