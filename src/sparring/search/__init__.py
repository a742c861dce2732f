"""Tree search, on any model of a game."""
