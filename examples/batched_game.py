"""A game that steps all its copies in one compiled loop: the pole on a cart of Barto et al. 1983.

From this folder:

    sparring train --env batched_game:Poles-v0 --until 475
"""

import math

import gymnasium
import numba
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

import sparring

GRAVITY, CART_MASS, POLE_MASS, HALF_LENGTH, FORCE, SECONDS = 9.8, 1.0, 0.1, 0.5, 10.0, 0.02
MOST_DISTANCE, MOST_ANGLE, MOST_STEPS = 2.4, math.radians(12), 500


@numba.njit
def move(states, steps, actions, fallen):
    mass = CART_MASS + POLE_MASS
    for copy, (place, speed, angle, spin) in enumerate(states):
        sin, cos = math.sin(angle), math.cos(angle)
        push = ((FORCE if actions[copy] else -FORCE) + POLE_MASS * HALF_LENGTH * spin**2 * sin) / mass
        turning = (GRAVITY * sin - cos * push) / (HALF_LENGTH * (4 / 3 - POLE_MASS * cos**2 / mass))
        gain = push - POLE_MASS * HALF_LENGTH * turning * cos / mass
        states[copy, 0], states[copy, 1] = place + SECONDS * speed, speed + SECONDS * gain
        states[copy, 2], states[copy, 3] = angle + SECONDS * spin, spin + SECONDS * turning
        steps[copy] += 1
        fallen[copy] = abs(states[copy, 0]) > MOST_DISTANCE or abs(states[copy, 2]) > MOST_ANGLE


class Poles(VectorEnv):
    """It may hand out the same arrays at every step, since Sparring copies what it keeps."""

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012
    single_observation_space, single_action_space = Box(-np.inf, np.inf, (4,)), Discrete(2)
    max_episode_steps = MOST_STEPS

    def __init__(self, num_envs):
        self.num_envs, self.rewards, self.fallen = num_envs, np.ones(num_envs), np.zeros(num_envs, bool)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)  # with all chance drawn from np_random, a run resumes exactly
        self.states, self.steps = self.starts(self.num_envs), np.zeros(self.num_envs, int)
        return self.states, {}

    def step(self, actions):
        move(self.states, self.steps, actions, self.fallen)
        timed_out, infos = self.steps == MOST_STEPS, {}
        if count := np.count_nonzero(ended := self.fallen | timed_out):
            infos["final_obs"] = self.states.copy()  # a row for every copy, of which the ended ones are read
            self.states[ended], self.steps[ended] = self.starts(count), 0
        return self.states, self.rewards, self.fallen, timed_out, infos

    def starts(self, count):
        return self.np_random.uniform(-0.05, 0.05, (count, 4)).astype(np.float32)


gymnasium.register("Poles-v0", vector_entry_point=Poles)

if __name__ == "__main__":
    print(sparring.train(env="Poles-v0", until=475))
