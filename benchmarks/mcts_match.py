"""An agent against OpenSpiel's C++ MCTS bot, which searches our rules through the adapter.

The bot has the settings of OpenSpiel's own example: UCT with c = 2, one random rollout a
simulation, and the solver on.

    python benchmarks/mcts_match.py pretrained@6 --pairs 5
"""

import time
from pathlib import Path

import pyspiel
import tyro

import agents
from checkers_env.adapters import openspiel


def main(
    agent: tyro.conf.Positional[str],
    pairs: int = 5,
    simulations: int = 1000,
    variant: str = "american",
    seed: int = 0,
    out: Path | None = None,
) -> None:
    """Play an agent against OpenSpiel's MCTS bot.

    Args:
        agent: As for `checkers match`.
        pairs: The openings, each played with both colours.
        simulations: For each of the bot's hops.
        variant: The game.
        seed: For the openings and the bot.
        out: A new PDN file for the games.
    """
    game = pyspiel.load_game("checkers_env", {"variant": variant})
    rollouts = pyspiel.RandomRolloutEvaluator(n_rollouts=1, seed=seed)
    bot = pyspiel.MCTSBot(
        game,
        rollouts,
        uct_c=2.0,
        max_simulations=simulations,
        max_memory_mb=1000,
        solve=True,
        seed=seed,
        verbose=False,
    )
    began = time.process_time()
    result = agents.match(
        agent,
        openspiel.as_player(bot, game),
        names=(agent, f"OpenSpiel MCTS {simulations}"),
        pairs=pairs,
        seed=seed,
        out=out,
        progress=True,
    )
    print(result)
    print(f"{(time.process_time() - began) / len(result.games):.1f} CPU seconds a game")
    if result.forfeits:
        raise SystemExit("The score is void: games were forfeited.")


if __name__ == "__main__":
    tyro.cli(main)
