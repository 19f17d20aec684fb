"""Store an interrupted run of each algorithm in the present format. Run it once per version."""

import json
import signal
from contextlib import suppress
from pathlib import Path

import agents
from agents import checkpoints
from checkers_env import Board

FEN = "W:WK6,18,22,25,32:B2,9,10,K31"
SMALL = {"width": 2, "blocks": 1, "boards": 16, "rollout": 8, "batch_size": 64}


def interrupt(row):
    if row["iterations"] == 1:
        signal.raise_signal(signal.SIGINT)


folder, expected = Path(__file__).with_name(f"version-{checkpoints.FORMAT_VERSION}"), {}
for algo in (agents.ExpertIteration(**SMALL), agents.PPO(**SMALL)):
    run, board = folder / algo.name, Board(FEN)
    with suppress(KeyboardInterrupt):
        config = agents.TrainConfig(out=run, steps=256, algo=algo, threads=1)
        agents.train(config, on_metrics=interrupt, quiet=True)
    for spare in (run / ".lock", run / "curve.png", checkpoints.in_run(run)[0]):
        spare.unlink(missing_ok=True)
    agent = agents.load(run)
    probabilities = agent.probabilities(board.observation(), board.action_mask())
    expected[algo.name] = {
        "fen": FEN,
        "value": float(agent.value(board.observation())),
        "probabilities": probabilities[probabilities > 0].tolist(),
        "searched_value": agent.with_search(depth=2).analyze(board).value,
    }
(folder / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")
