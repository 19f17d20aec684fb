"""The engine: what each of its parts is worth, and how strong it is.

python benchmarks/engine.py parts --seconds 0.005
python benchmarks/engine.py parts --seconds 0.05 --pairs 40 --names reductions pruning
python benchmarks/engine.py anchor
python benchmarks/engine.py weights runs/evaluator pretrained --nodes 10000
"""

import tyro

import agents
from agents.search.engine.player import Engine
from agents.search.engine.search import PARTS


def report(title: str, a: object, b: object, pairs: int | None, seed: int = 0) -> None:
    result = agents.match(a, b, pairs=pairs, seed=seed)
    low, high = result.score_interval
    print(
        f"{title:<28}+{result.wins} ={result.draws} -{result.losses}  {result.score:.1%} "
        f"({low:.1%} to {high:.1%}), {len(result.forfeits)} forfeits",
        flush=True,
    )


def parts(
    agent: str = "pretrained",
    seconds: float = 0.005,
    pairs: int | None = None,
    names: tuple[str, ...] = PARTS,
) -> None:
    """The whole engine against itself without one part, by the clock."""
    loaded = agents.load(agent)
    for name in names:
        whole, lacking = (loaded.with_engine(seconds=seconds) for _ in range(2))
        switch_off(lacking, name)
        report(f"against no {name}", whole, lacking, pairs)


def switch_off(engine: Engine, part: str) -> None:
    engine._search.thread["parts"] &= ~(1 << PARTS.index(part))


def anchor(agent: str = "pretrained", seconds: float = 0.05, pairs: int | None = None) -> None:
    """The engine, with four-piece tables, against the first agent's exact search."""
    engine = agents.load(agent).with_engine(seconds=seconds)
    first = agents.load("pretrained-1").with_search(seconds=seconds)
    report("against pretrained-1's search", engine, first, pairs)


def weights(a: str, b: str, /, nodes: int = 10_000, pairs: int | None = None) -> None:
    """Two evaluators in the same engine. A limit on nodes keeps the machine's load out of it."""
    first, second = (agents.load(name).with_engine(nodes=nodes) for name in (a, b))
    report(f"{a} against {b} ", first, second, pairs)


if __name__ == "__main__":
    commands = parts, anchor, weights
    tyro.extras.subcommand_cli_from_dict({command.__name__: command for command in commands})
