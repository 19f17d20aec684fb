"""Labelling: an agent's search values every legal action, in self-play and in recorded games."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch

from agents.agent import Agent, load
from agents.evaluator import evaluator_of
from agents.progress import progress_bar
from agents.search.engine.teacher import Teacher
from agents.training.parts import labels
from agents.training.parts.labels import Labels
from checkers_env import Simulator
from checkers_env.lowlevel import GAME, load_rows, pack_rules
from checkers_env.support.checks import brief, checked_seed, real_number, whole_number
from checkers_env.variants import AMERICAN

__all__ = ["label"]

MAX_DEPTH, MAX_GAMES = 12, 10**7
GAMMA = 0.985  # for each ply, which makes a quicker win the better one

File = str | os.PathLike[str]
Advance = Callable[[int], object]


def label(
    out: File,
    *,
    games: int | None = None,
    pdn: File | Iterable[File] = (),
    agent: Agent | File = "pretrained",
    depth: int = 4,
    exploration: float = 0.05,
    seed: int = 0,
    threads: int | None = None,
    progress: bool = False,
) -> Labels:
    """Write American positions with a search's value for every legal action, and return them.

    After Ctrl-C the file holds the games that were finished, if there are any.

    Args:
        out: A new file, such as `labels.safetensors`.
        games: Games of self-play, from three-move ballots. By default 1,000, or none with `pdn`.
        pdn: Files of recorded games. A bad game is skipped with a warning.
        agent: The one that searches. Expert iteration must have trained it.
        depth: Plies to search, and then captures, from 1 to 12.
        exploration: Scale of the Gumbel noise on the values by which self-play chooses.
        seed: Decides the ballots and the noise.
        threads: By default one for each core. The labels do not depend on it.
        progress: Show a progress bar.
    """
    sim, files = Simulator(dtype=np.uint8), _paths(pdn)
    games = (0 if files else 1000) if games is None else games
    games = whole_number("games", games, 0 if files else 1, MAX_GAMES)
    exploration = real_number("exploration", exploration, 0, 1000)
    rng = np.random.default_rng(checked_seed(seed))
    path, parts, sources = _new_path(out), list[Labels](), list[dict[str, Any]]()

    def keep(source: str, batches: Iterable[Labels]) -> None:
        for index, batch in enumerate(batches):
            if not index:
                sources.append({"name": source, "games": 0})
            numbers, game = np.unique(batch.game, return_inverse=True)
            first = sum(each["games"] for each in sources)
            parts.append(batch._replace(game=(first + game).astype(np.int32)))
            sources[-1]["games"] += len(numbers)

    def save() -> Labels:
        found = labels.joined(parts)
        name = repr(agent) if isinstance(agent, Agent) else os.fspath(agent)
        facts = {"agent": name, "depth": depth, "gamma": GAMMA, "exploration": exploration}
        labels.write(path, found, variant=AMERICAN.name, **facts, seed=int(seed), sources=sources)
        return found

    with Labeller(sim, agent, depth=depth, threads=threads) as labeller:
        depth = labeller.depth
        # All files are read first, so that a bad one is refused before any search.
        records = [_read(file, sim, progress) for file in files]
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()  # and so is a folder that takes no file
        total = games + sum(map(len, records))
        try:
            with progress_bar("Labelling games", total, progress) as advance:
                for file, recorded in zip(files, records, strict=True):
                    keep(file.name, labeller.recorded(recorded, advance))
                keep("self-play", labeller.self_play(games, exploration, rng, advance))
        except KeyboardInterrupt:
            if not parts:
                raise
            raise KeyboardInterrupt(f"saved {len(save().states):,} positions") from None
    return save()


class Labeller(Teacher):
    """A teacher that values `Labels`, exactly, under the capture rule of `sim`."""

    def __init__(
        self, sim: Simulator, agent: Agent | File, *, depth: int, threads: int | None
    ) -> None:
        self.sim, self.depth = sim, whole_number("depth", depth, 1, MAX_DEPTH)
        threads = torch.get_num_threads() if threads is None else threads
        threads = whole_number("threads", threads, 1, 1024)
        agent = agent if isinstance(agent, Agent) else load(agent)
        if agent.variant is not AMERICAN:
            raise ValueError(f"labelling is for American checkers, not {agent.variant}")
        if (evaluator := evaluator_of(agent.network)) is None:
            raise ValueError(f"{agent} has no evaluator: label with one of expert iteration's")
        super().__init__(
            evaluator,
            depth=self.depth,
            gamma=GAMMA,
            threads=threads,
            forced_capture=sim.rules.forced_capture,
            exact=True,
        )
        # A ply doubles the time, and Ctrl-C must wait for one batch.
        self._batch = 2048 >> max(0, min(self.depth - 4, 6))

    def __enter__(self) -> "Labeller":
        return self

    def valued(self, rows: Labels) -> Labels:
        chunks = rows.chunks(self._batch)
        return labels.joined([part.with_values(self._table(part.states)) for part in chunks])

    def recorded(self, games: Iterable[Labels], advance: Advance) -> Iterator[Labels]:
        """Batches of whole games."""
        waiting = iter(games)
        while batch := list(islice(waiting, self._batch // 32)):
            yield self.valued(labels.joined(batch))
            advance(len(batch))

    def self_play(
        self, games: int, exploration: float, rng: np.random.Generator, advance: Advance
    ) -> Iterator[Labels]:
        """Batches of whole games."""
        for first in range(0, games, self._batch):
            yield self._play(min(self._batch, games - first), exploration, rng, advance)

    def _play(
        self, count: int, exploration: float, rng: np.random.Generator, advance: Advance
    ) -> Labels:
        envs: Any = gymnasium.make_vec(
            "checkers_env:Checkers-v0", count, opponent=None, opening="three-move", dtype=np.uint8
        )
        _, info = envs.reset(seed=int(rng.integers(2**62)))
        playing, for_black, steps = np.arange(count), np.zeros(count, np.float32), []
        while len(playing):
            states, side = envs.states()[playing], 1 - 2 * info["player"][playing]
            table = self._table(states)
            noisy, legal = table.copy(), table > -np.inf
            noisy[legal] += rng.gumbel(0, exploration, legal.sum())
            actions = info["action_mask"].argmax(1)  # finished boards play on, but do not count
            actions[playing] = noisy.argmax(1)
            steps.append(Labels.of(states, playing, actions[playing], side).with_values(table))
            _, reward, over, _, info = envs.step(actions)
            for_black[playing] = reward[playing] * side
            advance(int(over[playing].sum()))
            playing = playing[~over[playing]]
        rows = labels.joined(steps)
        rows = rows._replace(result=rows.result * for_black[rows.game] + 0)  # the sum mends -0.0
        return rows.take(rows.game.argsort(kind="stable"))

    def _table(self, states: Any) -> Any:
        games = np.zeros(len(states), GAME)
        load_rows(states, games, pack_rules(self.sim.rules, AMERICAN))
        return self.action_values(games)


def _paths(pdn: Any) -> list[Path]:
    many = isinstance(pdn, Iterable) and not isinstance(pdn, str | bytes)
    files = list(pdn) if many else [pdn]
    if not all(isinstance(file, str | os.PathLike) for file in files):
        raise ValueError(f"pdn must be the path of a file, or a list of them, not {brief(pdn)}")
    return [Path(file) for file in files]


def _new_path(out: object) -> Path:
    if not isinstance(out, str | os.PathLike) or not os.fspath(out):
        raise ValueError(f"out must be the path of a new file, not {brief(out)}")
    path = Path(os.path.expanduser(out))
    if path.exists():
        raise FileExistsError(f"{path} exists already: name a new file")
    return path


def _read(file: Path, sim: Simulator, progress: bool) -> list[Labels]:
    with progress_bar(f"Reading {file.name}", None, progress):
        return labels.from_pdn(file, sim)
