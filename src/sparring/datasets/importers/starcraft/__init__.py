"""Replays of StarCraft II: build orders without the game, and full observations through it."""
