"""Make game.gif: the shipped agent's shortest win in 20 games against alphabeta:8.

python docs/images/make_game.py [AGENT]
"""

import sys
from pathlib import Path

import agents
from checkers_env import rendering

agent = agents.load(sys.argv[1] if len(sys.argv) > 1 else "pretrained").with_search(depth=8)
result = agents.match(agent, "alphabeta:8", names=["agent", "alphabeta:8"], pairs=10, seed=0)
wins = [
    game
    for game in result.games
    if game.result == ("1-0" if game.tags["Black"] == "agent" else "0-1")
]
game = min(wins, key=lambda game: len(game.moves))
color = "Black" if game.tags["Black"] == "agent" else "White"
path = Path(__file__).with_name("game.gif")
rendering.save_gif(
    rendering.hops(game.start(), game.moves),
    path,
    flipped=color == "Black",
    caption=f"The agent ({color}) v alphabeta:8",
)
print(result, f"{path.name}: {len(game.moves)} plies, {path.stat().st_size // 1000} kB", sep="\n")
