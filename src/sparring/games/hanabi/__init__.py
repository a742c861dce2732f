"""Hanabi: its rules as an observation shows them, and a compiled engine that equals OpenSpiel's."""
