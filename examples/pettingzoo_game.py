"""Two players in PettingZoo's turn-based loop. Needs the extra `pettingzoo`."""

import argparse
from collections import Counter

import checkers_env
from checkers_env.opponents import Baseline

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--games", type=int, default=100, help="how many games to play")
games = parser.parse_args().games

env = checkers_env.aec_env(on_illegal="raise")
env.action_space("white").seed(0)
searcher, returns = Baseline("alphabeta:2", seed=0), Counter()
for game in range(games):
    env.reset(seed=game)
    for agent in env.agent_iter():  # in a multi-jump, the same agent comes up again
        obs, reward, terminated, truncated, info = env.last()
        returns[agent] += reward
        if terminated or truncated:
            env.step(None)
        elif agent == "black":
            env.step(env.board.actions(searcher.choose(env.board))[0])
        else:
            env.step(env.action_space(agent).sample(obs["action_mask"]))

print(f"Score against random: {(1 + returns['black'] / games) / 2:.1%}")
