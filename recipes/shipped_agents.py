"""Train a shipped agent from nothing, by self-play alone, on one core.

    python recipes/shipped_agents.py international runs/international

Each stage is an ordinary run in a folder of OUT, and begins from the last stage that won its match.
The same command goes on after an interruption. It ends by writing OUT/agent.safetensors.
That is a similar agent and not the same weights, as some stages run by the clock. Before its stage
"large", a game's agent is pretrained-GAME-1. A shipped file holds no settings, so
`--init pretrained` goes on by expert iteration unless you name an algorithm.
"""

import json
from functools import partial
from pathlib import Path
from typing import Any

import tyro

import agents
from agents import Distillation, EngineSelfPlay, ExpertIteration
from agents.networks import ExpertNet, HopNet, WithEvaluator, load_fitting
from checkers_env.openings import random_openings

# The settings of a TrainConfig, and perhaps a first "network". The stage "large" begins a new
# policy, and may name a "donor" of weights for it.
Stage = dict[str, Any]

FIVE_MINUTES: Stage = {"algo": ExpertIteration(width=128, blocks=3, hop_width=96), "minutes": 5}
LARGE_POLICY = {"width": 256, "blocks": 3, "hop_width": 256, "hop_blocks": 1, "squared": True}


def evaluator(steps: int, **settings: Any) -> Stage:
    return {"algo": EngineSelfPlay(**settings), "steps": steps}


def policy(steps: int, **settings: Any) -> Stage:
    return {"algo": Distillation(**settings), "steps": steps}


_AMERICAN_POLICY = {"pieces": 5, "batch_size": 4096}
_FLYING = {"endgame_share": 0.15, "reuse": 3}
_LONG = _FLYING | {"buffer": 3_000_000, "batch_size": 8192}
_POLICY = {"depth": 2, "reuse": 2, "batch_size": 1024, "exploration": 1, "endgame_share": 0.15}
_LARGE = {
    "depth": 2,
    "reuse": 2.5,
    "memory": 32,
    "batch_size": 2560,
    "weight_decay": 0.03,
    "sparring_share": 0.5,
    "endgame_share": 0.1,
    "bfloat16": True,
}
_DRAUGHTS_64 = {
    "expert": FIVE_MINUTES,
    "evaluator": evaluator(4_500_000, nodes=200, phases=1, **_FLYING),
    "policy": policy(1_500_000, **_POLICY),
    "phases": evaluator(14_000_000, nodes=200, phases=3, **_LONG),
}

STAGES: dict[str, dict[str, Stage]] = {
    "american": {
        # The first stage alone is "pretrained-1".
        "expert": {
            "algo": ExpertIteration(batch_size=2048, learning_rate=0.003, final_depth=3),
            "network": partial(ExpertNet, width=256, blocks=4),
            "steps": 58_000_000,
        },
        "phases": evaluator(18_000_000, pieces=5),
        "policy": policy(
            13_000_000,
            blocks=8,
            memory=32,
            reuse=3,
            learning_rate=0.002,
            table_share=0.18,
            **_AMERICAN_POLICY,
        ),
        "wide": evaluator(21_000_000, pieces=5, width=512, batch_size=8192, buffer=3_000_000),
        "sparring": policy(
            4_100_000,
            sparring_share=0.75,
            memory=16,
            reuse=2,
            learning_rate=0.0007,
            table_share=0.06,
            endgame_share=0.1,
            **_AMERICAN_POLICY,
        ),
    },
    "american-6x6": {
        "expert": FIVE_MINUTES | {"network": partial(ExpertNet, draw_planes=True)},
        "evaluator": evaluator(1_500_000, nodes=100, pieces=5, phases=2, exploration=0.3),
    },
    "russian": _DRAUGHTS_64
    | {"large": policy(8_800_000, learning_rate=0.004, temperature=0.03, **_LARGE)},
    "brazilian": _DRAUGHTS_64
    | {
        "deeper": evaluator(11_000_000, nodes=250, learning_rate=0.0015, **_LONG),
        "large": policy(2_850_000, learning_rate=0.0015, temperature=0.03, **_LARGE)
        | {"donor": "pretrained-russian"},
    },
    "international": {
        "expert": FIVE_MINUTES,
        "evaluator": evaluator(6_000_000, nodes=150, phases=1, **_FLYING),
        "wide": evaluator(24_000_000, nodes=200, phases=3, width=384, **_LONG),
        "policy": policy(2_200_000, **_POLICY),
        "sparring": policy(
            8_000_000,
            depth=2,
            reuse=3,
            memory=16,
            temperature=0.03,
            sparring_share=0.6,
            endgame_share=0.1,
        ),
        "deeper": evaluator(
            23_000_000, nodes=250, learning_rate=0.0015, **_LONG | {"buffer": 4_000_000}
        ),
        "large": policy(10_200_000, learning_rate=0.0035, temperature=0.025, **_LARGE)
        | {"donor": "pretrained-russian"},
    },
}

_PAIRS = 150
_OPENING_PLIES = 6  # longer than any opening that training begins from
_NODES = 3000


def score_of(run: Path, parent: Path, trains_policy: bool) -> float:
    """The stage against the agent that it began from: bare, or else in the engine."""
    record = run / "match.json"
    if not record.exists():
        new, old = agents.load(run), agents.load(parent)
        sides = [each if trains_policy else each.with_engine(nodes=_NODES) for each in (new, old)]
        openings = random_openings(_PAIRS, variant=new.variant, plies=_OPENING_PLIES, seed=1)
        record.write_text(json.dumps({"score": agents.match(*sides, openings=openings).score}))
    return float(json.loads(record.read_text())["score"])


def with_large_policy(run: Path, donor: str | None) -> Path:
    """A file with the run's evaluator and a new policy, which has the donor's weights that fit."""
    agent, file = agents.load(run), run.with_name(f"{run.name}-large.safetensors")
    hops = agent.network.policy = HopNet(**LARGE_POLICY, variant=agent.variant)
    if donor:
        load_fitting(hops, agents.load(donor).network.policy.state_dict())
    agent.save(file)
    return file


def ship(run: Path, file: Path) -> None:
    agent = agents.load(run)
    if isinstance(agent.network, WithEvaluator):
        agent.network.policy.half()  # half the file, and it loads in 32 bits again
    agent.save(file)


def main(variant: str, out: Path, /) -> None:
    if variant not in STAGES:
        raise SystemExit(f"the variant must be one of {', '.join(STAGES)}")
    best = None
    for seed, (name, stage) in enumerate(STAGES[variant].items()):
        run = out / name
        settings = stage | {"variant": variant, "seed": seed, "threads": 1}
        network, donor = settings.pop("network", None), settings.pop("donor", None)
        if best:
            init = with_large_policy(best, donor) if name == "large" else best
            settings |= {"init": init, "init_rate": 1, "init_warmup": 100, "opponents": []}
        agents.train(agents.TrainConfig(out=run, auto_resume=True, **settings), network=network)
        if best:
            score = score_of(run, best, isinstance(stage["algo"], Distillation))
            print(f"{name} scores {score:.1%} against {best.name}", flush=True)
            if score <= 0.5:
                continue
        best = run
        ship(best, out / "agent.safetensors")


if __name__ == "__main__":
    tyro.cli(main)
