"""Scores and videos of an agent's play."""
