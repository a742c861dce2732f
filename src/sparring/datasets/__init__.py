"""Recorded play: storing it, importing it, and drawing batches from it."""
