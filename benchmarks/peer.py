"""Stable-Baselines3, on the same emulator as ours and with a recipe's settings where it has them."""

import json
import sys
import time

import numpy as np
import torch
from ale_py import ALEInterface, LoggerMode
from ale_py.vector_env import AtariVectorEnv
from gymnasium.spaces import Box, Discrete
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnv
from torch import nn

from sparring.core import documents
from sparring.training.recipe import EvalSettings
from sparring.training.written import RECIPES


class Pong(VecEnv):
    """ale-py's vector environment, which is faster than the wrappers that the peer ships."""

    def __init__(self, copies, seed, height=84, width=84, frame_stack=4, rows=slice(None), actions=range(6)):
        ALEInterface.setLoggerMode(LoggerMode.Error)
        self.env = AtariVectorEnv(
            "pong",
            copies,
            img_height=height,
            img_width=width,
            stack_num=frame_stack,
            autoreset_mode="SameStep",
        )
        self.first_seed, self.rows, self.actions = seed, rows, np.array(actions)
        shape = (frame_stack, len(range(height)[rows]), width)
        super().__init__(copies, Box(0, 255, shape, np.uint8), Discrete(len(actions)))

    def reset(self):
        self.first_seed += self.num_envs
        return self.env.reset(seed=self.first_seed)[0][:, :, self.rows]

    def step_async(self, actions):
        self.env.send(self.actions[actions])

    def step_wait(self):
        observations, rewards, terminated, truncated, info = self.env.recv()
        infos = [{} for _ in rewards]
        for copy in np.flatnonzero(terminated | truncated):
            final = info["final_obs"][copy, :, self.rows]
            infos[copy] = {"terminal_observation": final, "TimeLimit.truncated": truncated[copy]}
        return observations[:, :, self.rows], rewards.astype(np.float32), terminated | truncated, infos

    def get_attr(self, attr_name, indices=None):
        return [None] * self.num_envs

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False] * self.num_envs

    def close(self):
        self.env.close()

    set_attr = env_method = None  # required of the class, but never called


class Features(BaseFeaturesExtractor):
    """The recipe's network, on pixels less their mean."""

    def __init__(self, space, links):
        *convolutions, _, dense, _ = links
        super().__init__(space, dense["units"])
        self.register_buffer("mean", torch.zeros(space.shape))
        self.layers, channels = nn.Sequential(), space.shape[0]
        for link in convolutions:
            self.layers.extend(
                [nn.Conv2d(channels, link["filters"], link["kernel"], link["stride"]), nn.ReLU()]
            )
            channels = link["filters"]
        width = self.layers(self.mean).numel()
        self.layers.extend(
            [nn.Flatten(), nn.Linear(width, dense["units"]), nn.LayerNorm(dense["units"]), nn.ReLU()]
        )

    def forward(self, pixels):
        return self.layers((pixels - self.mean) / 32)


class Referee(BaseCallback):
    """Evaluates by the recipe's own rule, and stops at its goal or when time is up."""

    def __init__(self, recipe, make_env, seconds):
        super().__init__()
        self.best_balance = -1.0
        self.recipe, self.make_env, self.env = recipe, make_env, None
        self.deadline, self.points, self.score = time.monotonic() + seconds, [], None

    def _on_step(self):
        model, period = self.model, self.recipe["log_every"]
        if self.num_timesteps == model.learning_starts:
            mean = torch.tensor(model.replay_buffer.observations[: model.replay_buffer.pos].mean((0, 1)))
            for network in (model.q_net, model.q_net_target):
                network.features_extractor.mean.copy_(mean)
        self.points += [reward for reward in self.locals["rewards"] if reward]
        if self.num_timesteps % period == 0:
            balance, self.points = np.mean(self.points), []
            self.best_balance = max(self.best_balance, round(float(balance), 2))
            print(f"{self.num_timesteps:,} steps, reward balance {balance:.2f}", file=sys.stderr)
            if (
                balance >= EvalSettings.read(self.recipe["eval"]).balance_at_goal(self.recipe["until"])
                and self.evaluate() >= self.recipe["until"]
            ):
                return False
        return time.monotonic() < self.deadline

    def evaluate(self):
        self.env = self.env or self.make_env()
        observations, returns, games = self.env.reset(), np.zeros(10), np.zeros(10)
        while (counted := games < 2).any():
            observations, rewards, ended, _ = self.env.step(
                self.model.predict(observations, deterministic=True)[0]
            )
            returns += rewards * counted
            games += ended
        self.score = returns.sum() / 20
        return self.score


def learn_pong(seed, seconds):
    """It has no dueling head, distributions, priorities or averaged weights; the rest is the recipe's."""
    recipe = documents.read(RECIPES.find("pong"))
    algo, crop, copies, endless = recipe["algo"], recipe["network"]["crop"], recipe["env"]["copies"], 10**8
    view = {
        **recipe["env"]["preprocessing"],
        "rows": slice(crop["top"], -crop["bottom"]),
        "actions": algo["actions"],
    }
    lr = algo["lr"]
    model = DQN(
        "CnnPolicy",
        Pong(copies, 1000 * seed, **view),
        learning_rate=lambda left: float(
            np.interp((1 - left) * endless, [0, lr["steps"]], [lr["start"], lr["end"]])
        ),
        buffer_size=algo["replay_size"],
        learning_starts=algo["learning_starts"],
        batch_size=algo["batch_size"],
        gamma=algo["gamma"],
        n_steps=algo["n_step"],
        train_freq=1,
        gradient_steps=copies // algo["train_every"],
        target_update_interval=algo["target_period"],
        exploration_fraction=algo["epsilon"]["steps"] / endless,
        exploration_final_eps=algo["epsilon"]["end"],
        policy_kwargs={
            "features_extractor_class": Features,
            "features_extractor_kwargs": {"links": recipe["network"]["links"]},
            "net_arch": [],
            "normalize_images": False,
            "optimizer_kwargs": {"eps": 1e-5},
        },
        seed=seed,
    )
    referee = Referee(recipe, lambda: Pong(10, 10**6 + 1000 * seed, **view), seconds)
    model.learn(endless, callback=referee)
    return {"steps": model.num_timesteps, "score": referee.score, "best_balance": referee.best_balance}


def speed(model, warm_up, steps):
    model.learn(warm_up)
    began, before = time.perf_counter(), model.num_timesteps
    model.learn(steps, reset_num_timesteps=False)
    return {"speed": (model.num_timesteps - before) / (time.perf_counter() - began)}


def dqn_speed(warm_up, steps):
    model = DQN("CnnPolicy", Pong(4, 0), buffer_size=10_000, learning_starts=100, train_freq=1, seed=0)
    model.exploration_schedule = lambda _: 0.05
    return speed(model, warm_up, steps)


def ppo_speed(warm_up, steps):
    model = PPO("CnnPolicy", Pong(8, 0), learning_rate=1e-4, n_steps=128, batch_size=256, n_epochs=4, seed=0)
    return speed(model, min(warm_up, 1024), steps)


if __name__ == "__main__":
    task, *numbers = sys.argv[1:]
    print(json.dumps({"pong": learn_pong, "dqn": dqn_speed, "ppo": ppo_speed}[task](*map(int, numbers))))
