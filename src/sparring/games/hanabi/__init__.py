"""Hanabi: a compiled engine that equals OpenSpiel's, card counting, and what BAD needs to know of it."""

from sparring.core.plugins import GamePlugin

GamePlugin(
    __name__,
    envs=["openspiel/hanabi"],
    vector_env=".game:for_training",
    describe=".rules:describe",
    bots={"careful": ".bot:Careful"},
    information_states=".information_states:of_states",
    features={
        "card_features": (".rules:count_card_features", ".card_features:of_space"),
        "card_counting": (".rules:count_features", ".card_counting:of_space"),
    },
    importer=".importer:HanabLive",
    network="hanabi",
    private_information=".private_information:of_hanabi",
    search=".search:searching",
    commentary=".commentary:beliefs",
).register()
GamePlugin(
    __name__, envs=["openspiel/tiny_hanabi"], private_information=".private_information:of_tiny_hanabi"
).register()
