"""DeepMind's mctx searches a batch of games on the Simulator. Needs the extra `mctx`."""

import argparse

import gymnasium
import jax
import mctx
import numpy as np

from checkers_env import Simulator

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--games", type=int, default=64, help="how many to play, side by side")
games = parser.parse_args().games
simulator = Simulator()


def predict(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In place of a network: equal logits for the legal actions, and a value by material."""
    obs, mask = simulator.observe(states)
    lead = obs[:, :2].sum((1, 2, 3)) - obs[:, 2:4].sum((1, 2, 3))
    return np.where(mask, 0, -1e9).astype(np.float32), np.tanh(lead / 4)


def expand(states: jax.Array, actions: jax.Array) -> tuple[mctx.RecurrentFnOutput, np.ndarray]:
    after, reward, sign = simulator.step(np.asarray(states), np.asarray(actions))
    logits, value = predict(after)
    # The sign is +1 within a multi-jump, -1 when the turn passes and 0 at the end of a game.
    output = mctx.RecurrentFnOutput(
        reward=reward, discount=0.99 * sign, prior_logits=logits, value=value
    )
    return output, after


@jax.jit
def search(key: jax.Array, states: jax.Array, logits: jax.Array, value: jax.Array) -> jax.Array:
    like = mctx.RecurrentFnOutput(reward=value, discount=value, prior_logits=logits, value=value)

    def recurrent_fn(params: None, key: jax.Array, actions: jax.Array, states: jax.Array) -> tuple:
        return jax.pure_callback(expand, (like, states), states, actions)

    root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=states)
    return mctx.gumbel_muzero_policy(
        None, key, root, recurrent_fn, num_simulations=32, invalid_actions=logits < 0
    ).action


envs = gymnasium.make_vec("checkers_env:Checkers-v0", games, opponent="random", on_illegal="raise")
envs.reset(seed=0)
key = jax.random.key(0)
results = np.full(games, np.nan)  # of each board's first game
while np.isnan(results).any():
    key, used = jax.random.split(key)
    states = envs.states()
    _, reward, terminated, _, _ = envs.step(np.asarray(search(used, states, *predict(states))))
    results = np.where(terminated & np.isnan(results), reward, results)
print(f"Score against random: {(results.mean() + 1) / 2:.1%}")
