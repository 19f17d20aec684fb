"""The loop around any algorithm: the clock, metrics, checkpoints and stopping."""

import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from torch import nn

from agents import checkpoints, networks
from agents.agent import Agent
from agents.checkpoints import FINAL_NAME, Checkpoint
from agents.training.learner import Context, Learner
from agents.training.run import cores, curve, display
from agents.training.run.config import TrainConfig
from agents.training.run.display import Listener, Row
from agents.training.run.folder import RunFolder
from agents.training.run.ranks import Ranks, processes
from checkers_env.support.checks import brief
from checkers_env.variants import variant_of

CHECKPOINT_SECONDS = 15
_CURVE_POINTS = 16
_CURVE_SHARE = 0.1  # of the time: a run by minutes has fewer points, if they would take more
_CURVE_STEPS = 50_000  # and a run by steps has fewer, if they would be closer than this


def train(
    config: TrainConfig,
    *,
    network: networks.Source | None = None,
    on_metrics: Callable[[dict[str, Any]], object] | None = None,
    quiet: bool = False,
) -> Agent:
    """Train, write the run to `config.out`, and return the agent.

    Ctrl-C, SIGTERM and SIGHUP finish the iteration, save, and raise `KeyboardInterrupt`. A loss
    that is not finite raises `FloatingPointError`. Either way the run can be loaded and resumed.

    Args:
        network: Your own, instead of the algorithm's default: a module with
            `forward(obs) -> (logits[B, actions], value[B])`, which is trained in place, or a class
            or function that makes one, which is called under the run's seed.
        on_metrics: Called with each row that is written to `metrics.jsonl`.
        quiet: Show no progress.
    """
    if not isinstance(config, TrainConfig):
        raise ValueError(f"train takes an agents.TrainConfig, not {brief(config)}")
    with ExitStack() as stack:
        ranks = stack.enter_context(processes(config.device))
        folder, config, start = _open(config, ranks, stack)
        ranks = stack.enter_context(ranks.on(config.device))
        if start.checkpoint and start.checkpoint.path.name == FINAL_NAME:
            finished = start.checkpoint.restore(network).to(ranks.device)
            return Agent(finished.eval(), variant=config.variant, rules=config.rules)

        threads = stack.enter_context(cores.Threads(config.threads))
        listeners: list[Listener] = [on_metrics] if on_metrics else []
        history: list[Row] = []
        with ranks.failing_together():  # whatever can be refused is, before there is a folder
            if config.tensorboard and folder:
                display.tensorboard_writer()
            if folder and not quiet:
                listeners.append(stack.enter_context(display.live(history)))
            network = _first_network(config, network, start, ranks)
            scorer = curve.Curve(config) if folder and config.opponents else None
        learner = _new_learner(config, network, start.checkpoint, ranks)
        with ranks.failing_together():
            if folder and not start.resumed:
                stack.enter_context(folder.locked(resume=False))
                described = networks.describe(learner.network)
                folder.write_config(config, network=described, parent=_described(start.parent))

        counters = Counters(**start.checkpoint.description["counters"] if start.checkpoint else {})
        history += folder.rewind(counters.steps) if folder else []
        if folder and config.tensorboard:
            log = display.tensorboard_log(folder.path / "tensorboard", counters.steps)
            listeners.append(stack.enter_context(log))
        _Run(config, ranks, threads, learner, counters, folder, scorer, history, listeners).go()
    return Agent(learner.network.eval(), variant=config.variant, rules=config.rules)


@dataclass
class _Start:
    """Where a run begins: at its own checkpoint, or else at its parent's weights, or at nothing."""

    resumed: bool = False
    checkpoint: Checkpoint | None = None
    parent: Checkpoint | None = None


def _open(
    asked: TrainConfig, ranks: Ranks, stack: ExitStack
) -> tuple[RunFolder | None, TrainConfig, _Start]:
    """Only the leading rank reads and writes files. It tells the others what it found."""
    folder, config, start = None, asked, _Start()
    with ranks.failing_together():
        if ranks.leads:
            folder = RunFolder(asked.out)
            start.resumed = folder.holds_a_run if asked.auto_resume else asked.resume
            folder.require_usable(start.resumed)
            if start.resumed:
                stack.enter_context(folder.locked(resume=True))
                config, start.checkpoint = folder.reopen(asked)
            if config.init and not start.checkpoint:
                start.parent = checkpoints.read(checkpoints.find(config.init))
            if start.parent and not start.resumed:
                has_evaluator = any(
                    name.startswith("evaluator.") for name in start.parent.weights()
                )
                config = asked.extending(start.parent.description, has_evaluator)
            if config.steps and not config.threads:  # the rounding must not follow the load
                config = replace(config, threads=cores.default_threads())
        stored = config.to_json()
    stored, start = ranks.gather((stored, start))[0]
    return folder, config if ranks.leads else asked.with_stored(stored), start


def _first_network(
    config: TrainConfig, own: networks.Source | None, start: _Start, ranks: Ranks
) -> nn.Module:
    variant = variant_of(config.variant)
    ranks.seed(config.seed)
    if source := start.checkpoint or start.parent:
        network = source.restore(own)
    else:
        network = networks.make(
            config.algo.default_network(variant) if own is None else own, variant
        )
    trial = np.zeros((2, *variant.observation_shape), np.float32)
    try:
        Agent(network.to(ranks.device), variant=variant).value(trial)
    except (RuntimeError, TypeError, NotImplementedError) as error:
        raise ValueError(
            f"{type(network).__name__} fails on {variant} observations {trial.shape}: {error}"
        ) from error
    return network.train()


def _new_learner(
    config: TrainConfig, network: nn.Module, checkpoint: Checkpoint | None, ranks: Ranks
) -> Learner:
    ranks.share(list(network.state_dict().values()))
    seed = int(np.random.default_rng([config.seed, ranks.rank]).integers(2**62))
    with ranks.failing_together():
        learner: Learner = config.algo.learner(network, Context(config, ranks, seed))
    ranks.share(list(learner.network.state_dict().values()))  # it may have added to the network
    if checkpoint:
        # A rank that the run did not have before takes the leader's state, but plays new games.
        states = checkpoint.learners()
        if not states:
            raise ValueError(f"{checkpoint.path} holds weights alone: start from it with init=")
        shared = {name: value for name, value in states[0].items() if name != "games"}
        learner.load_state_dict(shared | (states[ranks.rank] if ranks.rank < len(states) else {}))
    return learner


def _described(parent: Checkpoint | None) -> dict[str, Any] | None:
    if parent is None:
        return None
    facts = {name: parent.description.get(name) for name in ("sha256", "run_id", "counters")}
    return {"path": str(parent.path.absolute()), **facts}


@dataclass
class Counters:
    """How far a run has come, over all the times that it was resumed."""

    iterations: int = 0
    steps: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0


@dataclass
class _Run:
    """The loop. Only the leader has a `folder`, and only then is there a `scorer`."""

    config: TrainConfig
    ranks: Ranks
    threads: cores.Threads
    learner: Learner
    counters: Counters
    folder: RunFolder | None
    scorer: curve.Curve | None
    history: list[Row]
    listeners: list[Listener]
    _next_score = 0.0, 0.0  # in a run by minutes: not before this progress, and these seconds

    @property
    def progress(self) -> float:
        return self.config.progress(self.counters.steps, self.counters.seconds)

    def go(self) -> None:
        with _stop_requests() as stop:
            self.threads.adjust()
            if not self.counters.iterations:
                if not self.history:
                    self._record({}, steps_before=-1)
                self._save()
            saved_at, stopping = self.counters.seconds, False
            self._clocks = time.monotonic(), time.process_time()
            while self.progress < 1 and not stopping:
                before = replace(self.counters)
                try:
                    self._record(self._iterate(), before.steps)
                    stopping = any(self.ranks.gather(stop.is_set()))
                    # Save now if one more iteration like this one would make it too late.
                    next_chance = 2 * self.counters.seconds - before.seconds
                    if (
                        next_chance - saved_at > CHECKPOINT_SECONDS
                        or stopping
                        or self.progress == 1
                    ):
                        self._save()
                        saved_at = self.counters.seconds
                except FloatingPointError as error:
                    raise FloatingPointError(
                        f"training stopped after {self.counters.steps:,} steps, as {error}. The "
                        "last good checkpoint is kept; a lower learning rate may help."
                    ) from None
            if self.folder:
                self._conclude(self.folder)
        if self.progress < 1:
            raise KeyboardInterrupt(f"saved after {self.counters.steps:,} steps")

    def _iterate(self) -> dict[str, float]:
        counters, ranks = self.counters, self.ranks
        self.threads.adjust()
        # Seeded by the iteration's number, so a resumed run draws what an unbroken one would.
        rng = np.random.default_rng([self.config.seed, ranks.rank, 1 + counters.iterations])
        ranks.seed(int(rng.integers(2**62)))
        steps, metrics = _checked(self.learner.iterate(self.progress, rng))
        ranks.share(list(self.learner.network.buffers()))  # such as BatchNorm's statistics

        earlier, self._clocks = self._clocks, (time.monotonic(), time.process_time())
        spent = np.array(ranks.gather([*np.subtract(self._clocks, earlier), steps]))
        counters.iterations += 1
        counters.steps += int(spent[:, 2].sum())
        counters.seconds += float(spent[0, 0])  # all ranks go by the leader's clock
        counters.cpu_seconds += float(spent[:, 1].sum())
        return metrics

    def _record(self, metrics: dict[str, float], steps_before: int) -> None:
        if not self.folder:
            return
        config, steps = self.config, self.counters.steps

        def passed(every: int | None) -> bool:
            return every is not None and steps // every > steps_before // every

        if passed(config.keep_every):
            self.folder.keep(steps, self._encode([]))
        row: Row = {**asdict(self.counters), "progress": self.progress, **metrics}
        if config.score_every or config.steps:
            due = passed(
                config.score_every or max((config.steps or 0) // _CURVE_POINTS, _CURVE_STEPS)
            )
        else:
            due = self.progress >= self._next_score[0] and row["seconds"] >= self._next_score[1]
        if self.scorer and (due or self.progress == 1):
            row["scores"] = self._score(self.scorer)
        self.folder.log(row)
        self.history.append(row)
        for listener in self.listeners:
            listener(row)

    def _score(self, scorer: curve.Curve) -> dict[str, float]:
        start = time.monotonic()
        scores = scorer.scores(Agent(self.learner.network, variant=self.config.variant))
        pause = (time.monotonic() - start) / _CURVE_SHARE
        next_point = (int(self.progress * _CURVE_POINTS) + 1) / _CURVE_POINTS
        self._next_score = next_point, self.counters.seconds + pause
        return scores

    def _save(self) -> None:
        state = dict(self.learner.state_dict())
        if not self.ranks.leads:
            state.pop("optimizer", None)  # it is the leader's
        states = self.ranks.collect(state)
        if not all(weight.isfinite().all() for weight in self.learner.network.parameters()):
            raise FloatingPointError("the weights are not finite")
        if self.folder:
            self.folder.save(self.counters.steps, self._encode(states))

    def _encode(self, states: list[Any]) -> bytes:
        return checkpoints.encode(
            self.learner.network,
            variant_of(self.config.variant),
            states,
            run_id=self.folder and self.folder.run_id,
            config=self.config.to_json(),
            counters=asdict(self.counters),
        )

    def _conclude(self, folder: RunFolder) -> None:
        try:
            folder.write(folder.path / "curve.png", display.curve_png(self.history))
        except PermissionError as error:  # on Windows, a viewer that has it open
            warnings.warn(str(error), stacklevel=2)
        if self.progress == 1:
            folder.write(folder.path / FINAL_NAME, self._encode([]))


def _checked(result: Any) -> tuple[int, dict[str, float]]:
    """What `iterate` returned: its steps, and its other metrics as plain numbers."""
    steps = result.get("steps") if isinstance(result, dict) else None
    if not isinstance(steps, Integral) or int(steps) < 1:
        raise ValueError(f"iterate must return a dict with 'steps' above 0, not {brief(result)}")
    metrics = {k: v.item() if hasattr(v, "item") else v for k, v in result.items() if k != "steps"}
    if taken := metrics.keys() & {*asdict(Counters()), "progress", "scores"}:
        raise ValueError(f"the trainer itself writes the metrics {sorted(taken)}: rename yours")
    return int(steps), metrics


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """A signal to stop sets the event. A second Ctrl-C, a second or more later, stops at once."""
    stop, first = threading.Event(), [0.0]

    def request(number: int, frame: object) -> None:
        if not stop.is_set():
            first[0] = time.monotonic()
            stop.set()
        elif number == signal.SIGINT and time.monotonic() - first[0] > 1:  # torchrun echoes it
            raise KeyboardInterrupt

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            numbers = [signal.SIGINT, signal.SIGTERM]
            hangup = getattr(signal, "SIGHUP", None)  # Windows has none, and `nohup` ignores it
            if hangup and signal.getsignal(hangup) != signal.SIG_IGN:
                numbers.append(hangup)
            for number in numbers:
                stack.callback(signal.signal, number, signal.signal(number, request))
        yield stop
