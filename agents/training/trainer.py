"""The loop around any algorithm: the clock, metrics, checkpoints and stopping."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from torch import nn

from agents import checkpoints, networks
from agents.agent import Agent
from agents.checkpoints import Checkpoint
from agents.training import curve, display, snapshots
from agents.training.config import PPO, TrainConfig
from agents.training.display import Listener, Row
from agents.training.expert import ExpertLearner
from agents.training.learner import Learner
from agents.training.ppo import PPOLearner
from agents.training.run_folder import RunFolder, claimed
from agents.training.snapshots import Tally
from agents.training.team import Team, device_named, processes
from checkers_env.checks import brief

CHECKPOINT_SECONDS = 15
_CURVE_POINTS, _CURVE_SHARE = 16, 0.1  # fewer, if they would take more than this share of the time
_MAX_DEFAULT_THREADS = 8


def train(
    config: TrainConfig,
    *,
    network: nn.Module | None = None,
    on_metrics: Callable[[dict[str, Any]], object] | None = None,
    quiet: bool = False,
) -> Agent:
    """Train by self-play, write the run to `config.out`, and return the agent.

    Ctrl-C and SIGTERM finish the iteration, save, and raise `KeyboardInterrupt`. A loss that is not
    finite raises `FloatingPointError`. Either way the run can be loaded and resumed.

    Args:
        network: Your own module to train, in place, instead of the algorithm's default. For PPO any
            with `forward(obs[B, 7, 8, 8]) -> (logits[B, 128], value[B])`.
        on_metrics: Called with each row that is written to `metrics.jsonl`.
        quiet: Show no progress.
    """
    if not isinstance(config, TrainConfig):
        raise ValueError(f"train takes an agents.TrainConfig, not {brief(config)}")
    with ExitStack() as stack:
        stack.enter_context(torch.random.fork_rng([]))
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        team = stack.enter_context(processes())
        folder, config, checkpoint = _open_run(config, network, team, stack)
        team = replace(team, device=device_named(config.device))
        torch.set_num_threads(config.threads or 1)

        listeners: list[Listener] = [on_metrics] if on_metrics else []
        history: list[Row] = []
        if folder and not quiet:
            listeners.append(stack.enter_context(display.live(history)))
        if checkpoint and network is None:
            network = checkpoint.restore(None)
        learner = _new_learner(config, network, team)
        tally = snapshots.restore(learner, checkpoint) if checkpoint else Tally()
        if folder:
            history += folder.rewind_metrics(tally.steps)
            if config.tensorboard:
                log = display.tensorboard_log(folder.path / "tensorboard", tally.steps)
                listeners.append(stack.enter_context(log))
        _Run(config, learner, tally, folder, history, listeners).go()
    return Agent(learner.network.eval())


def _open_run(
    config: TrainConfig, network: nn.Module | None, team: Team, stack: ExitStack
) -> tuple[RunFolder | None, TrainConfig, Checkpoint | None]:
    """Only the leading rank touches the folder. It tells the others what it found."""
    folder, found = None, None
    try:
        if team.leads:
            if not config.resume:  # whatever can be refused is, before there is a folder
                _check(config, network)
            folder = stack.enter_context(claimed(config))
            if config.resume:
                config = folder.read_config(config)
                _check(config, network)
                found = config, folder.latest()
            else:
                threads = config.threads or min(torch.get_num_threads(), _MAX_DEFAULT_THREADS)
                found = replace(config, threads=threads), None
                folder.write_config(found[0])
    except (ValueError, OSError, ImportError) as error:
        team.gather(error)
        raise
    news = team.gather(found)[0]
    if isinstance(news, Exception):
        raise news
    config, checkpoint = news
    return folder, config, checkpoint


def _check(config: TrainConfig, network: nn.Module | None) -> None:
    device_named(config.device)
    if config.tensorboard:
        display.tensorboard_writer()
    if network is not None:
        Agent(network).value(np.zeros((2, 7, 8, 8), np.float32))
        if not isinstance(config.algo, PPO) and not isinstance(network, networks.ExpertNet):
            raise ValueError("expert iteration needs an ExpertNet: train your own with algo=PPO()")


def _new_learner(config: TrainConfig, network: Any, team: Team) -> Learner:
    algo = config.algo
    torch.manual_seed(config.seed)
    if network is None:
        default = networks.ConvNet if isinstance(algo, PPO) else networks.ExpertNet
        network = default(width=algo.width, blocks=algo.blocks)
    team.share(list(network.to(team.device).train().state_dict().values()))
    seed = int(np.random.default_rng([config.seed, team.rank]).integers(2**62))
    if isinstance(algo, PPO):
        return PPOLearner(algo, network, team, seed)
    return ExpertLearner(algo, network, team, seed)


class _Run:
    def __init__(
        self,
        config: TrainConfig,
        learner: Learner,
        tally: Tally,
        folder: RunFolder | None,
        history: list[Row],
        listeners: list[Listener],
    ) -> None:
        self.config, self.learner, self.tally, self.team = config, learner, tally, learner.team
        self.folder, self.history, self.listeners = folder, history, listeners
        self._next_score = 0.0, 0.0  # not before this progress, and these seconds

    @property
    def progress(self) -> float:
        return self.config.progress(self.tally.steps, self.tally.seconds)

    def go(self) -> None:
        with _stop_requests() as stop:
            if not self.tally.iterations:
                self._record({})
                self._save()
            saved_at, stopping = self.tally.seconds, False
            self._clocks = time.monotonic(), time.process_time()
            while self.progress < 1 and not stopping:
                before = self.tally.seconds
                try:
                    self._record(self._iterate())
                    stopping = any(self.team.gather(stop.is_set()))
                    # Save now if one more iteration like this one would make it too late.
                    late = 2 * self.tally.seconds - before - saved_at > CHECKPOINT_SECONDS
                    if late or stopping or self.progress == 1:
                        self._save()
                        saved_at = self.tally.seconds
                except FloatingPointError as error:
                    raise FloatingPointError(
                        f"training stopped after {self.tally.steps:,} steps, as {error}. The last "
                        "good checkpoint is kept; a lower learning rate may help."
                    ) from None
            if self.folder:
                self._conclude(self.folder)
        if self.progress < 1:
            raise KeyboardInterrupt(f"saved after {self.tally.steps:,} steps")

    def _iterate(self) -> dict[str, float]:
        config, tally = self.config, self.tally
        # Seeded by the iteration's number, so a resumed run draws what an unbroken one would.
        rng = np.random.default_rng([config.seed, self.team.rank, 1 + tally.iterations])
        torch.manual_seed(int(rng.integers(2**62)))
        metrics = self.learner.iterate(self.progress, rng)

        earlier, self._clocks = self._clocks, (time.monotonic(), time.process_time())
        spent = np.array(self.team.gather(np.subtract(self._clocks, earlier)))
        tally.iterations += 1
        tally.steps += config.algo.boards * config.algo.rollout * self.team.size
        tally.seconds += float(spent[0, 0])  # all ranks go by the leader's clock
        tally.cpu_seconds += float(spent[:, 1].sum())
        return metrics

    def _record(self, metrics: dict[str, float]) -> None:
        if not self.folder or (self.history and not metrics):
            return
        row: Row = {**asdict(self.tally), "progress": self.progress, **metrics}
        progress, seconds = self._next_score
        if self.progress == 1 or (self.progress >= progress and self.tally.seconds >= seconds):
            row["scores"] = self._score()
        self.folder.log(row)
        self.history.append(row)
        for listener in self.listeners:
            listener(row)

    def _score(self) -> dict[str, float]:
        start = time.monotonic()
        scores = curve.scores(Agent(self.learner.network))
        pause = (time.monotonic() - start) / _CURVE_SHARE
        next_point = (int(self.progress * _CURVE_POINTS) + 1) / _CURVE_POINTS
        self._next_score = next_point, self.tally.seconds + pause
        return scores

    def _save(self) -> None:
        content = snapshots.capture(self.learner, self.config, self.tally)
        if self.folder:
            self.folder.save(self.tally.steps, content)

    def _conclude(self, folder: RunFolder) -> None:
        if self.progress == 1:
            facts = snapshots.facts_of(self.config, self.tally)
            weights = checkpoints.encode(self.learner.network, facts, {})
            folder.write(folder.path / checkpoints.FINAL_NAME, weights)
        folder.write(folder.path / "curve.png", display.curve_png(self.history))


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Ctrl-C or SIGTERM sets the event. A second Ctrl-C, a second or more later, stops at once."""
    stop, first = threading.Event(), [0.0]

    def request(number: int, frame: object) -> None:
        if not stop.is_set():
            first[0] = time.monotonic()
            stop.set()
        elif number == signal.SIGINT and time.monotonic() - first[0] > 1:  # torchrun echoes it
            raise KeyboardInterrupt

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, request))
        yield stop
