"""Your own game. From this folder:

    sparring train --env own_game:Catch-v0 --steps 1e4 --out runs/catch
    sparring watch runs/catch --env own_game:Catch-v0 --out catch.gif

Or run this file, which passes the class itself.
"""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

import sparring

WIDTH, HEIGHT = 7, 6


class Catch(gymnasium.Env):
    """Move a basket left or right, so that it is under the ball when that lands."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012
    observation_space = Dict({"ball": Box(0, WIDTH, (2,)), "basket": Box(0, WIDTH, (1,))})
    action_space = Discrete(3, start=-1)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)  # with all chance drawn from np_random, a run resumes exactly
        self.ball = np.array([self.np_random.integers(WIDTH), HEIGHT], np.float32)
        self.basket = np.array([WIDTH // 2], np.float32)
        return {"ball": self.ball, "basket": self.basket}, {}

    def step(self, action):
        self.basket += action
        self.ball[1] -= 1
        landed = self.ball[1] == 0
        reward = float(landed and self.ball[0] == self.basket[0])
        return {"ball": self.ball, "basket": self.basket}, reward, landed, False, {}

    def action_masks(self):
        return [self.basket[0] > 0, True, self.basket[0] < WIDTH - 1]

    def render(self):  # only `sparring watch` needs it
        picture = np.zeros((HEIGHT + 1, WIDTH, 3), np.uint8)
        picture[HEIGHT, int(self.basket[0])] = (255, 255, 255)
        picture[HEIGHT - int(self.ball[1]), int(self.ball[0])] = (255, 80, 0)
        return picture.repeat(32, 0).repeat(32, 1)


gymnasium.register("Catch-v0", entry_point=Catch)

if __name__ == "__main__":
    run = sparring.train(env=Catch, steps=10_000, until=1)
    print(run)
