"""Batches of environments behind one interface, with an adapter for each family."""

import gymnasium

gymnasium.register("sparring/FourStates-v0", entry_point="sparring.games.four_states:FourStates")
gymnasium.register("sparring/Skirmish-v0", "sparring.games.skirmish.env:SkirmishEnv")
gymnasium.register(
    "sparring/StarCraft2-v0", "sparring.games.starcraft.env:StarCraft2", max_episode_steps=2**19
)
gymnasium.register("sparring/KeyDoor-v0", "sparring.games.key_door:KeyDoor", max_episode_steps=50)
gymnasium.register("sparring/Crafter-v0", "sparring.games.crafter.env:Crafter", max_episode_steps=10_000)
gymnasium.register(
    "sparring/CrafterDiamond-v0", "sparring.games.crafter.env:CrafterDiamond", max_episode_steps=2000
)
