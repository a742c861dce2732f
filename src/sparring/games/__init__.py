"""Batches of environments behind one interface, with an adapter for each family."""

import gymnasium

gymnasium.register("sparring/FourStates-v0", entry_point="sparring.games.four_states:FourStates")
