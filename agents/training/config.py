"""The settings of a run. This module imports nothing heavy, since `--help` reads it."""

import os
from dataclasses import asdict, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, ClassVar


def _between(low: float, high: float, default: Any) -> Any:
    return field(default=default, metadata={"range": (low, high)})


class _Checked:
    """Checks each field that has a range, and makes its value a plain number."""

    def __post_init__(self) -> None:
        for each in fields(self):  # type: ignore[arg-type]
            value = getattr(self, each.name)
            if "range" not in each.metadata or (value is None and each.default is None):
                continue
            low, high = each.metadata["range"]
            whole = isinstance(low, int)
            number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
            if not (number and low <= value <= high):
                kind = "a whole number" if whole else "a number"
                raise ValueError(
                    f"{each.name} must be {kind} from {low:,} to {high:,}, not {value!r}"
                )
            object.__setattr__(self, each.name, int(value) if whole else float(value))


@dataclass(frozen=True, kw_only=True)
class ExpertIteration(_Checked):
    """Search-guided self-play: a search with the learned values plays, and teaches the networks."""

    name: ClassVar[str] = "expert"

    width: int = _between(1, 2048, 128)
    """Width of the policy network."""
    blocks: int = _between(0, 20, 3)
    """Its residual blocks."""
    depth: int = _between(1, 6, 1)
    """Depth of the teaching search at the start of the run."""
    final_depth: int = _between(1, 6, 2)
    """Its depth at the end."""
    boards: int = _between(16, 16_384, 2048)
    """Games played side by side."""
    rollout: int = _between(1, 128, 16)
    """Steps on each board between rounds of learning."""
    batch_size: int = _between(1, 1_000_000, 1024)
    """Steps of self-play for each gradient step."""
    learning_rate: float = _between(0.0, 1e9, 0.004)
    """At its peak. It falls to nothing by the end of the run."""
    gamma: float = _between(0.5, 1.0, 0.985)
    """Discount per ply, which makes a quicker win the better one."""
    td_lambda: float = _between(0.0, 1.0, 0.7)
    """How far value targets lean on later searches."""
    exploration: float = _between(0.0, 10.0, 0.025)
    """Scale of the Gumbel noise on move values in self-play."""
    temperature: float = _between(0.001, 10.0, 0.03)
    """The policy learns the softmax of move values divided by this."""
    endgame_share: float = _between(0.0, 1.0, 0.15)
    """Share of games that start from a random endgame."""


@dataclass(frozen=True, kw_only=True)
class PPO(_Checked):
    """Masked PPO in self-play, with no search."""

    name: ClassVar[str] = "ppo"

    width: int = _between(1, 512, 16)
    """Channels of the default network."""
    blocks: int = _between(0, 20, 2)
    """Its residual blocks."""
    boards: int = _between(1, 16_384, 256)
    """Games played side by side."""
    rollout: int = _between(1, 1024, 32)
    """Steps on each board between rounds of learning."""
    batch_size: int = _between(1, 1_000_000, 256)
    """Steps of self-play for each gradient step."""
    epochs: int = _between(1, 100, 1)
    """Passes over each rollout."""
    learning_rate: float = _between(0.0, 1e9, 0.003)
    """At its peak. It falls to nothing by the end of the run."""
    gamma: float = _between(0.0, 1.0, 0.99)
    """Discount per step."""
    gae_lambda: float = _between(0.0, 1.0, 0.9)
    """How far advantages lean on later steps."""
    clip: float = _between(0.0, 10.0, 0.2)
    """How far an update may move an action's probability ratio from 1."""
    entropy_bonus: float = _between(0.0, 10.0, 0.01)
    """Weight of the policy's entropy in the loss."""
    value_weight: float = _between(0.0, 1000.0, 1.0)
    """Weight of the value error in the loss."""


ALGORITHMS: dict[str, type[ExpertIteration | PPO]] = {"expert": ExpertIteration, "ppo": PPO}


@dataclass(frozen=True, kw_only=True)
class TrainConfig(_Checked):
    """What all algorithms share.

    Attributes:
        out: The run's folder. It must be new or empty, unless `resume` is set.
        minutes: Train for this long. Five minutes if `steps` is not given either.
        steps: Or for this many hops of self-play, rounded up to whole rollouts. With the same seed,
            machine and number of threads, such a run always ends with the same weights.
        algo: `ExpertIteration(...)` or `PPO(...)`.
        seed: Seeds the weights and the games.
        device: `"cpu"`, `"cuda"`, `"cuda:1"`, `"mps"`, or `"auto"` for CUDA where there is one.
        threads: CPU threads for each process. By default as many as PyTorch uses, up to 8.
        tensorboard: Also log to the folder `tensorboard` in `out`.
        resume: Go on with the run in `out`, under the settings that it was started with.
    """

    out: str | os.PathLike[str]
    minutes: float | None = _between(0.001, 1e6, None)
    steps: int | None = _between(1, 10**15, None)
    algo: ExpertIteration | PPO = field(default_factory=ExpertIteration)
    seed: int = _between(0, 2**32 - 1, 0)
    device: str = "auto"
    threads: int | None = _between(1, 256, None)
    tensorboard: bool = False
    resume: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.out, str | os.PathLike) or not os.fspath(self.out):
            raise ValueError(f"out must be the path of a folder, not {self.out!r}")
        if self.minutes is not None and self.steps is not None:
            raise ValueError("give minutes or steps, not both")
        if not isinstance(self.algo, ExpertIteration | PPO):
            raise ValueError(
                f"algo must be agents.ExpertIteration() or agents.PPO(), not {self.algo!r}"
            )

    def progress(self, steps: int, seconds: float) -> float:
        """How much of the run is done, from 0 to 1."""
        done = steps / self.steps if self.steps else seconds / (60 * (self.minutes or 5))
        return min(done, 1.0)

    def to_json(self) -> dict[str, Any]:
        """The settings that belong to the run, wherever it is moved."""
        shared = {name: getattr(self, name) for name in _STORED}
        return {**shared, "algo": {"name": self.algo.name, **asdict(self.algo)}}

    @classmethod
    def from_json(cls, stored: dict[str, Any], out: str | os.PathLike[str]) -> "TrainConfig":
        knobs = dict(stored["algo"])
        algo = ALGORITHMS[knobs.pop("name")](**knobs)
        return cls(out=out, algo=algo, **{name: stored[name] for name in _STORED})


_STORED = ("minutes", "steps", "seed", "device", "threads", "tensorboard")
