"""One reader for each format of recorded games."""
