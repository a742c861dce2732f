"""The copies of its game that a run opens: to describe it, to probe it, to train and to evaluate."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from sparring.core.seeds import derive, seeded
from sparring.core.types import EnvSpec, VectorEnv
from sparring.envs.catalogue import Maker, describe_game, make_vector_env
from sparring.envs.config import EnvConfig, Purpose

NO_OTHER_GAME = {"batched", "information_state"}  # settings that are found once the game is open


class Games:
    """With `env.shared` the same copies serve every purpose in turn, and stay open until `close`."""

    def __init__(self, maker: Maker | None, seed: int) -> None:
        self.maker, self._seed = maker, seed
        self._specs: dict[str, EnvSpec] = {}  # by the game's settings
        self._shared: dict[str, VectorEnv] = {}  # likewise, and never more than one

    def spec(self, env: EnvConfig) -> EnvSpec:
        if env.shared:
            return self._open_shared(env).spec
        if (key := env.model_dump_json(exclude={"copies", "workers", "batched"})) not in self._specs:
            self._specs[key] = describe_game(env, self.maker)
        return self._specs[key]

    @contextmanager
    def opened(
        self, env: EnvConfig, purpose: Purpose, threads: int = 0, **changes: object
    ) -> Iterator[VectorEnv]:
        """`changes` are to the settings, for copies that need not be shared."""
        if env.shared:
            yield self._open_shared(env)
            return
        with closing(make_vector_env(env.model_copy(update=changes), self.maker, purpose, threads)) as game:
            yield game

    def close(self) -> None:
        while self._shared:
            self._shared.popitem()[1].close()

    def _open_shared(self, env: EnvConfig) -> VectorEnv:
        if (key := env.model_dump_json(exclude=NO_OTHER_GAME)) not in self._shared:
            self.close()
            with seeded(derive(self._seed, "shared game")):
                self._shared[key] = make_vector_env(env, self.maker, "training")
        return self._shared[key]
