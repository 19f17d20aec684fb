"""Seeded play, reduced to digests. It uses nothing that the release lacks."""

import hashlib
import random

import gymnasium
import numpy as np

import agents
from checkers_env import Board, Rules, pdn
from checkers_env.openings import ballots
from checkers_env.opponents import Baseline

ENV_ID = "checkers_env:Checkers-v0"
INFO_KEYS = ["action_mask", "player", "actor", "winner", "termination"]
OPPONENTS = ["random", "greedy", "alphabeta:1", "alphabeta:2", "alphabeta:4"]
DOUBLE_JUMP = "B:W14,23,29,30:B1,2,9"
KINGS = "W:WK14,K32:BK1,K3"
VARIANTS = ["american-6x6", "russian", "brazilian", "international"]
RUNGS = ["random", "greedy", *(f"alphabeta:{depth}" for depth in range(1, 9))]
RUNGS += [f"pretrained-1@{depth}" for depth in (2, 6, 10)]


def last_legal(obs, mask):
    return 127 - mask[:, ::-1].argmax(1)


class FirstMove:
    def choose(self, board):
        return min(board.legal_moves, key=lambda move: move.path)


# Options that both environments take.
OPTIONS = {
    **{name: {"opponent": name} for name in OPPONENTS},
    "defaults": {},
    "self-play": {"opponent": None},
    "a list": {"opponent": ["random", "alphabeta:2", last_legal, FirstMove()]},
    "white": {"opponent": "greedy", "color": "white"},
    "alternate": {"color": "alternate", "opening": "two-move"},
    "ballots": {"opponent": "alphabeta:2", "opening": "three-move"},
    "positions": {"opening": [DOUBLE_JUMP, KINGS]},
    "draws": {"opponent": None, "opening": [KINGS], "rules": Rules(repetitions=2, quiet_plies=9)},
    "casual": {
        "opponent": "alphabeta:2",
        "rules": Rules(forced_capture=False, repetitions=None, quiet_plies=None),
        "max_episode_steps": 25,
    },
    "forfeit": {"on_illegal": "forfeit"},
    "no masks": {"on_illegal": "random"},
}
VECTOR_OPTIONS = {
    **OPTIONS,
    "same-step": {"autoreset_mode": "same-step", "max_episode_steps": 30},
    "disabled": {"autoreset_mode": "disabled"},
    "threads": {"opponent": "alphabeta:2", "num_threads": 2, "copy": False},
}


class Digest:
    def __init__(self):
        self._hash = hashlib.sha256()

    def add(self, *values):
        for value in values:
            if isinstance(value, dict):  # an observation
                self.add(*(value[key] for key in sorted(value)))
            else:
                array = np.asarray(value)
                self._hash.update(f"{array.dtype}{array.shape}".encode() + array.tobytes())

    def add_step(self, *step):
        *signals, info = step
        self.add(*signals, *(info[key] for key in INFO_KEYS))
        if "final_obs" in info:
            rows = info["_final_obs"]
            self.add(*info["final_obs"][rows], *(info["final_info"][k][rows] for k in INFO_KEYS))

    def __str__(self):
        return self._hash.hexdigest()[:16]


def pick(mask, rng, slips=0.0):
    """A legal action, or with probability `slips` any. Python promises `random()` for good."""
    actions = range(128) if rng.random() < slips else np.flatnonzero(mask)
    return int(actions[int(rng.random() * len(actions))])


def play_single(env, steps=200, slips=0.0):
    """Go on from wherever the environment stands, into further games."""
    digest, rng = Digest(), random.Random(0)
    for _ in range(steps):
        step = env.step(pick(env.unwrapped.action_masks(), rng, slips))
        digest.add_step(*step)
        if step[2] or step[3]:
            digest.add_step(*env.reset())
    return str(digest)


def play_vector(envs, steps=100, slips=0.0):
    digest, rng = Digest(), random.Random(0)
    for _ in range(steps):
        step = envs.step([pick(mask, rng, slips) for mask in envs.unwrapped.action_masks()])
        digest.add_step(*step)
        done = step[2] | step[3]
        if done.any() and envs.unwrapped.autoreset_mode is gymnasium.vector.AutoresetMode.DISABLED:
            digest.add_step(*envs.reset(options={"reset_mask": done}))
    return str(digest)


def play_aec(env, steps=200):
    digest, rng = Digest(), random.Random(0)
    for _ in range(steps):
        if not env.agents:
            env.reset()
        obs, reward, over, _, info = env.last()
        digest.add(env.agent_selection, obs, reward, over, *(info[key] for key in INFO_KEYS[1:]))
        env.step(None if over else pick(obs["action_mask"], rng))
    return str(digest)


def play_sb3(env, steps=100):
    digest, rng = Digest(), random.Random(0)
    for _ in range(steps):
        *signals, infos = env.step([pick(mask, rng) for mask in env.env_method("action_masks")])
        digest.add(*signals, *(info[key] for info in infos for key in INFO_KEYS))
        digest.add(*(info["episode"][key] for info in infos if "episode" in info for key in "rl"))
    return str(digest)


def play_tianshou(envs, steps=100):
    """Each step leaves one board idle."""
    digest, rng = Digest(), random.Random(0)
    for step in range(steps):
        rows = np.delete(np.arange(len(envs)), step % len(envs))
        actions = [pick(board.action_mask(), rng) for board in envs.get_env_attr("board", rows)]
        obs, reward, over, *_ = envs.step(actions, rows)
        digest.add(obs.to_dict(), reward, over)
        if over.any():
            envs.reset(rows[over])
    return str(digest)


def play_board(board):
    """Play on to the end, and then take everything back, the stored history too."""
    digest, rng = Digest(), random.Random(0)
    while not board.outcome():
        digest.add(board.observation(), board.action_mask(), str(board.last_move))
        board.step(pick(board.action_mask(), rng))
    digest.add(board.fen(), board.outcome().termination.name)
    while True:
        try:
            board.pop()
        except IndexError:
            return str(digest)
        digest.add(board.observation(), str(board.last_move))


def play_text(env, moves=30):
    """The prompts' words may improve, so only the game counts."""
    digest, rng = Digest(), random.Random(0)
    for _ in range(moves):
        legal = sorted(map(str, env.unwrapped.board.legal_moves))
        _, reward, over, *_ = env.step(legal[int(rng.random() * len(legal))])
        digest.add(float(reward), bool(over), env.unwrapped.board.fen())
        if over:
            env.reset()
    return str(digest)


def play_simulator(simulator, states, steps=40):
    digest, rng = Digest(), random.Random(0)
    for _ in range(steps):
        obs, masks = simulator.observe(states)
        states, reward, sign = simulator.step(states, [pick(mask, rng) for mask in masks])
        digest.add(obs, masks, states, reward, sign)
    digest.add(*simulator.afterstates(states), *(repr(simulator.board(row)) for row in states))
    return str(digest)


def play_player(player, variant="american"):
    """Its game against itself."""
    digest, board = Digest(), Board(variant=variant)
    while not board.outcome():
        digest.add(str(board.push(player.choose(board))))
    return str(digest)


def seeded(options, boards=None):
    """The first observation and the games that follow, on one board or on several."""
    make, play = (gymnasium.make_vec, play_vector) if boards else (gymnasium.make, play_single)
    env, digest = make(ENV_ID, **options, **({"num_envs": boards} if boards else {})), Digest()
    digest.add_step(*env.reset(seed=7))
    digest.add(play(env, slips=0.05 * ("on_illegal" in options)))
    env.close()
    return str(digest)


def baseline(name, variant="american"):
    return play_player(Baseline(name, seed=3), variant)


def match(a, b, pairs=3):
    digest = Digest()
    for game in agents.match(a, b, pairs=pairs, seed=5).games:
        digest.add(game.tags["Black"], game.result, *map(str, game.moves))
    return str(digest)


def decks():
    digest = Digest()
    digest.add(ballots("two-move"), ballots("three-move"))
    return str(digest)


def data_set(path):
    digest, games = Digest(), list(pdn.read(path))
    digest.add(*pdn.to_arrays(games))
    for game in games:
        digest.add(repr((game.tags, game.comments, game.marks, sorted(game.variations))))
    return str(digest)


DIGESTS = {
    **{f"single, {name}": (seeded, options) for name, options in OPTIONS.items()},
    **{f"vector, {name}": (seeded, options, 5) for name, options in VECTOR_OPTIONS.items()},
    **{f"Baseline, {name}": (baseline, name) for name in [*OPPONENTS, "alphabeta:6"]},
    "match, two built-in": (match, "greedy", "alphabeta:2"),
    "match, a policy": (match, last_legal, "random"),
    "ballots": (decks,),
    **{f"rung {name}": (match, name, "alphabeta:4", 2) for name in RUNGS},
    **{f"{name}, vector": (seeded, {"variant": name}, 5) for name in VARIANTS},
    **{f"{name}, Baseline": (baseline, "alphabeta:4", name) for name in VARIANTS},
}
