"""A small real-time strategy game, shaped like StarCraft II: fog, a list of units, and seven-part actions."""

ID = "sparring/Skirmish-v0"
