"""The learning curve: the bare policy's score against fixed opponents as a run goes on."""

from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from checkers_env.opponents import Policy

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OPPONENTS = ("random", "alphabeta:2", "alphabeta:4")
GAMES = 200  # against each, for one point of the curve


def score_against(policy: Policy, opponent: str, games: int) -> float:
    """A quick score from 0 to 1, over ballots drawn by lot. It is the same lot every time."""
    envs = gymnasium.make_vec(
        "checkers_env:Checkers-v0",
        games,
        opponent=opponent,
        color="alternate",
        opening="three-move",
    )
    obs, info = envs.reset(seed=0)
    playing, total = np.ones(games, bool), 0.0
    while playing.any():
        actions = info["action_mask"].argmax(1)  # finished boards play on, but no longer count
        actions[playing] = policy(obs[playing], info["action_mask"][playing])
        obs, rewards, over, _, info = envs.step(actions)
        total += rewards[playing].sum()
        playing &= ~over
    return float(total / games + 1) / 2


def scores(policy: Policy) -> dict[str, float]:
    return {opponent: score_against(policy, opponent, GAMES) for opponent in OPPONENTS}


def draw(metrics: list[dict[str, Any]]) -> "Figure":
    """Score against time, from the rows of `metrics.jsonl`."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    rows = [row for row in metrics if "scores" in row]
    minutes = [row["seconds"] / 60 for row in rows]
    for opponent in OPPONENTS:
        axes.plot(minutes, [row["scores"][opponent] for row in rows], ".-", label=opponent)
    axes.axhline(0.5, color="grey", linewidth=0.8, linestyle=":")
    axes.set(xlabel="minutes of training", ylabel="score", ylim=(-0.02, 1.02))
    axes.set_title("The bare policy against fixed opponents")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    return figure
