"""Crafter (Hafner 2021). Only `rules` and `env` import without the extra."""
