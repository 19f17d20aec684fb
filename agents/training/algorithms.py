"""The table of algorithms, and their settings. It loads no PyTorch, as `--help` reads it."""

import os
from collections.abc import Callable
from dataclasses import MISSING, dataclass, field, fields
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self, get_args, runtime_checkable

from checkers_env.support.checks import brief, one_of, real_number, whole_number

if TYPE_CHECKING:
    from torch import nn

    from checkers_env.variants import Variant


@runtime_checkable
class Algorithm(Protocol):
    """What `TrainConfig(algo=...)` takes: a dataclass of settings with these two methods."""

    def default_network(self, variant: "Variant") -> "nn.Module": ...

    def learner(self, network: "nn.Module", context: Any) -> Any:
        """A `Learner` that trains `network`. A `ValueError` here leaves no folder behind."""


def between(low: float, high: float, default: Any, *, implied: Any = MISSING) -> Any:
    """A setting with a range. `implied` is its value in runs that were stored before it existed."""
    return field(default=default, metadata={"range": (low, high), "implied": implied})


class Checked:
    """Checks each field that has a range, and makes its value a plain number.

    `given` names the fields that the caller set, as against those left at their defaults.
    """

    given: frozenset[str] = frozenset()

    def __new__(cls, *arguments: Any, **settings: Any) -> Self:
        self = super().__new__(cls)
        object.__setattr__(self, "given", frozenset(settings))
        return self

    def __post_init__(self) -> None:
        for each in fields(self):  # type: ignore[arg-type]
            value = getattr(self, each.name)
            if "range" in each.metadata and not (value is None and each.default is None):
                low, high = each.metadata["range"]
                check = whole_number if isinstance(low, int) else real_number
                object.__setattr__(self, each.name, check(each.name, value, low, high))


class Settings(Checked):
    """An algorithm of the table. Its learner's class is imported only once it is needed."""

    @property
    def name(self) -> str:
        return next(name for name, (kind, _) in ALGORITHMS.items() if isinstance(self, kind))

    def default_network(self, variant: "Variant") -> Any:
        return resolve_name(ALGORITHMS[self.name][1]).default_network(self, variant)

    def learner(self, network: "nn.Module", context: Any) -> Any:
        return resolve_name(ALGORITHMS[self.name][1])(self, network, context)

    def fine_tuning(self) -> dict[str, Any]:
        """The settings that suit trained weights better than the defaults do."""
        return {}


@dataclass(frozen=True, kw_only=True)
class ExpertIteration(Settings):
    """Search-guided self-play: a search with the learned values plays, and teaches the networks."""

    width: int = between(1, 2048, 128)
    """Width of the policy network."""
    blocks: int = between(0, 20, 3)
    """Its residual blocks."""
    depth: int = between(1, 6, 1)
    """Depth of the teaching search at the start of the run."""
    final_depth: int = between(1, 6, 2)
    """Its depth at the end."""
    boards: int = between(16, 16_384, 2048)
    """Games played side by side."""
    rollout: int = between(1, 128, 16)
    """Steps on each board between rounds of learning."""
    batch_size: int = between(1, 1_000_000, 1024)
    """Steps of self-play for each gradient step."""
    learning_rate: float = between(0.0, 1e9, 0.004)
    """At its peak. It falls to nothing by the end of the run."""
    gamma: float = between(0.5, 1.0, 0.985)
    """Discount per ply, which makes a quicker win the better one."""
    td_lambda: float = between(0.0, 1.0, 0.7)
    """How far value targets rest on later searches."""
    exploration: float = between(0.0, 10.0, 0.05)
    """Scale of the Gumbel noise on move values in self-play, in a game of 12 men a side."""
    temperature: float = between(0.001, 10.0, 0.03)
    """The policy learns the softmax of move values divided by this."""
    endgame_share: float = between(0.0, 1.0, 0.15)
    """Share of games that start from a random endgame."""
    policy_share: float = between(0.0, 1.0, 0.1, implied=0.1)
    """Share of positions that the policy learns from at the start. It grows to 0.8."""

    def fine_tuning(self) -> dict[str, Any]:
        return {"depth": self.final_depth, "policy_share": 0.8}  # the teacher is strong already


@dataclass(frozen=True, kw_only=True)
class PPO(Settings):
    """Masked PPO in self-play, with no search."""

    width: int = between(1, 512, 16)
    """Channels of the default network."""
    blocks: int = between(0, 20, 2)
    """Its residual blocks."""
    boards: int = between(1, 16_384, 256)
    """Games played side by side."""
    rollout: int = between(1, 1024, 32)
    """Steps on each board between rounds of learning."""
    batch_size: int = between(1, 1_000_000, 256)
    """Steps of self-play for each gradient step."""
    epochs: int = between(1, 100, 1)
    """Passes over each rollout."""
    learning_rate: float = between(0.0, 1e9, 0.003)
    """At its peak. It falls to nothing by the end of the run."""
    gamma: float = between(0.0, 1.0, 0.99)
    """Discount per step."""
    gae_lambda: float = between(0.0, 1.0, 0.9)
    """How far advantages rest on later steps."""
    clip: float = between(0.0, 10.0, 0.2)
    """How far an update may move an action's probability ratio from 1."""
    entropy_bonus: float = between(0.0, 10.0, 0.01)
    """Weight of the policy's entropy in the loss."""
    value_weight: float = between(0.0, 1000.0, 1.0)
    """Weight of the value error in the loss."""


@dataclass(frozen=True, kw_only=True)
class AlphaZero(Settings):
    """Gumbel AlphaZero: self-play by tree search, with any network and in any variant."""

    width: int = between(1, 2048, 128)
    """Width of the default network."""
    blocks: int = between(0, 20, 3)
    """Its residual blocks."""
    simulations: int = between(2, 10_000, 16)
    """Simulations for each hop that is not forced."""
    considered: int = between(2, 256, 16)
    """The most actions that sequential halving starts with."""
    value_scale: float = between(0.0, 1000.0, 0.3)
    """Weight of the search's values against the logits: the paper's c_scale."""
    rescale: bool = False
    """Stretch each node's values to the range 0 to 1 first."""
    boards: int = between(1, 16_384, 512)
    """Games played side by side."""
    rollout: int = between(1, 128, 16)
    """Steps on each board between rounds of learning."""
    batch_size: int = between(1, 1_000_000, 512)
    """Positions for each gradient step."""
    epochs: int = between(1, 100, 2)
    """Passes over each rollout."""
    learning_rate: float = between(0.0, 1e9, 0.004)
    """At the peak of its schedule."""
    gamma: float = between(0.5, 1.0, 0.99)
    """Discount per step, which makes a quicker win the better one."""
    td_lambda: float = between(0.0, 1.0, 0.7)
    """How far value targets rest on later searches. At 1 they are close to the game's result."""
    value_weight: float = between(0.0, 1000.0, 4.0)
    """Weight of the value error in the loss."""
    exploration: float = between(0.0, 1.0, 0.03)
    """Share of hops that are played at random."""
    patience: int = between(1, 10**9, 30)
    """Each quiet move abandons its game with a chance of one in this many."""
    replay: int = between(1, 1024, 1, implied=1)
    """The newest rollouts, which learning draws from."""
    optimizer: str | Callable[..., Any] = field(
        default="soap", metadata={"flag": Literal["soap", "adamw"], "implied": "soap"}
    )
    """In Python it may also be a function that makes an optimiser from the weights."""
    weight_decay: float = between(0.0, 100.0, 0.01, implied=0.01)
    """For SOAP and AdamW."""
    schedule: str | Callable[[float], float] = field(
        default="plateau",
        metadata={"flag": Literal["plateau", "linear", "cosine", "constant"], "implied": "plateau"},
    )
    """Of the learning rate. In Python it may also be a function from the progress to a factor."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for each in fields(self):
            if "flag" in each.metadata and not callable(value := getattr(self, each.name)):
                one_of(each.name, value, get_args(each.metadata["flag"]))


@dataclass(frozen=True, kw_only=True)
class EngineSelfPlay(Settings):
    """The engine plays itself, and teaches its evaluator. It is a later stage: give it `init`."""

    nodes: int = between(1, 1_000_000, 300)
    """A search stops deepening once it has visited so many positions."""
    pieces: int = between(2, 5, 4)
    """The endgame tables' size, in games that have them. Five pieces take minutes to solve."""
    phases: int = between(1, 8, 4)
    """An evaluator with one phase is copied into so many."""
    width: int = between(0, 2048, 0, implied=0)
    """A narrower evaluator grows to so many units, a multiple of 64."""
    rollout: int = between(64, 1_000_000, 32_768)
    """Plies of self-play between rounds of learning."""
    buffer: int = between(64, 10_000_000, 1_000_000)
    """The newest positions, which learning draws from."""
    reuse: float = between(0.1, 100.0, 4.0)
    """Positions drawn for each ply played."""
    batch_size: int = between(1, 1_000_000, 4096)
    """Positions for each gradient step."""
    learning_rate: float = between(0.0, 1e9, 0.002)
    """At its peak. It falls to nothing by the end of the run."""
    gamma: float = between(0.5, 1.0, 0.994)
    """Discount per ply, which makes a quicker win the better one."""
    td_lambda: float = between(0.0, 1.0, 0.8)
    """How far value targets rest on later searches."""
    exploration: float = between(0.0, 1.0, 0.1)
    """Share of moves that are not the search's choice."""
    endgame_share: float = between(0.0, 1.0, 0.3)
    """Share of games that start from a random endgame."""


@dataclass(frozen=True, kw_only=True)
class Distillation(Settings):
    """The policy plays itself, and learns the engine's values. It is a later stage: give `init`."""

    depth: int = between(1, 12, 3)
    """Depth of the engine's search of each move."""
    pieces: int = between(2, 5, 4)
    """The endgame tables' size, in games that have them. Five pieces take minutes to solve."""
    blocks: int = between(0, 20, 0)
    """An ExpertNet with fewer residual blocks grows to so many."""
    boards: int = between(16, 16_384, 2048)
    """Games played side by side."""
    rollout: int = between(1, 128, 16)
    """Steps on each board between rounds of learning."""
    memory: int = between(1, 64, 8)
    """The newest rollouts, which learning draws from."""
    reuse: float = between(0.1, 100.0, 1.5)
    """Positions drawn for each step played."""
    batch_size: int = between(1, 1_000_000, 2048)
    """Positions for each gradient step."""
    learning_rate: float = between(0.0, 1e9, 0.003)
    """At its peak. It falls to nothing by the end of the run."""
    temperature: float = between(0.001, 10.0, 0.02)
    """The policy learns the softmax of move values divided by this."""
    exploration: float = between(0.0, 10.0, 0.5)
    """The temperature at which the policy plays."""
    endgame_share: float = between(0.0, 1.0, 0.2)
    """Share of games that start from a random endgame."""
    table_share: float = between(0.0, 0.9, 0.12)
    """Share of each batch from the positions of up to four pieces in which a move can go wrong."""
    sparring_share: float = between(0.0, 1.0, 0.0, implied=0.0)
    """Share of games in which the engine, with noise on its values, plays one side."""
    bfloat16: bool = False
    """Multiply in 16 bits, which is quicker only on processors that have the instructions."""


@dataclass(frozen=True, kw_only=True)
class Supervised(Settings):
    """Learning from a file of `checkers label`, or from the moves of PDN games."""

    data: str = ""
    """A file of labels, or a PDN file."""
    width: int = between(1, 2048, 128)
    """Width of the default network."""
    blocks: int = between(0, 20, 3)
    """Its residual blocks."""
    imitate: bool = False
    """Learn the moves played and the games' results, even if the file has a search's values."""
    held_out: float = between(0.0, 0.9, 0.1)
    """Share of the games that are only measured on."""
    batch_size: int = between(1, 1_000_000, 512)
    """Positions for each gradient step."""
    batches: int = between(1, 10_000, 64)
    """Gradient steps between measurements."""
    learning_rate: float = between(0.0, 1e9, 0.004)
    """At its peak. It falls to nothing by the end of the run."""
    weight_decay: float = between(0.0, 100.0, 0.1)
    """Raise it if the held-out figures get worse as the run goes on."""
    temperature: float = between(0.001, 10.0, 0.03)
    """The policy learns the softmax of action values divided by this."""
    value_weight: float = between(0.0, 1000.0, 1.0)
    """Weight of the value error in the loss."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.data, str | os.PathLike):
            raise ValueError(f"data must be the path of a file, not {brief(self.data)}")
        object.__setattr__(self, "data", os.fspath(self.data))


ALGORITHMS: dict[str, tuple[type[Settings], str]] = {
    "expert": (ExpertIteration, "agents.training.expert:ExpertLearner"),
    "ppo": (PPO, "agents.training.ppo:PPOLearner"),
    "alphazero": (AlphaZero, "agents.training.alphazero:AlphaZeroLearner"),
    "supervised": (Supervised, "agents.training.supervised:SupervisedLearner"),
    "engine": (EngineSelfPlay, "agents.training.engine:EngineLearner"),
    "distill": (Distillation, "agents.training.distillation:DistillationLearner"),
}
