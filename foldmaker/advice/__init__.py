"""Works out which options of `make` suit a table: by mirroring its test set, or else by weighing its hints."""
