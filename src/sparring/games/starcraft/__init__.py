"""StarCraft II, through the API of a game that the user runs."""

from sparring.core.imports import check_extra

check_extra("sc2", "starcraft")
