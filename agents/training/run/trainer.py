"""`train`: it finds out where a run begins, makes its parts, and hands them to the loop."""

import importlib.metadata
import platform
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numba
import numpy as np
import torch
from torch import nn

from agents import inference, networks
from agents.agent import Agent
from agents.checkpoints import FINAL_NAME, Checkpoint
from agents.training.algorithms import cannot_train_against
from agents.training.learner import Context, Learner
from agents.training.run import cores, display, opponents
from agents.training.run.config import Json, TrainConfig
from agents.training.run.curve import Curve
from agents.training.run.folder import Origin, RunFolder, parent_of
from agents.training.run.loop import Loop
from agents.training.run.metrics import Counters, Row
from agents.training.run.plan import Plan, extended, resumed, started
from agents.training.run.ranks import Ranks, processes
from checkers_env.support.checks import brief
from checkers_env.variants import Variant


def train(
    config: TrainConfig,
    *,
    network: networks.Source | None = None,
    on_metrics: Callable[[dict[str, Any]], object] | None = None,
    quiet: bool = False,
) -> Agent:
    """Train, write the run to `config.out`, and return the agent.

    Bad settings are refused before a folder is made. `metrics.jsonl` gets a row for each iteration,
    whose counters run on across ranks and resumptions:

    | Key | Meaning |
    |---|---|
    | `iterations`, `steps`, `progress` | How far the run has come. `progress` runs from 0 to 1 |
    | `seconds`, `cpu_seconds` | All its time, with the curve, checkpoints and `on_metrics` |
    | `train_seconds`, `train_cpu_seconds` | That of the algorithm and of `against` alone |
    | `evaluations` | Positions given to the network or a league, and a teaching search's nodes |
    | `threads` | Those in use, in each process |
    | `scores`, `against` | By opponent: the curve's points, and the games of training that ended |
    | `policy_loss`, `value_loss` and others | The algorithm's own |

    Whatever ends a run, it can be loaded and resumed:

    | Event | What happens |
    |---|---|
    | Ctrl-C, SIGTERM, SIGHUP | The iteration ends and is saved. A second Ctrl-C stops at once |
    | `on_metrics` or the curve raises | The run is saved, and then the exception goes on |
    | `kill -9`, a power cut | 15 seconds are lost, or up to five minutes where saving is slow |
    | A full disk, a loss that is not finite | The run stops, and its last good checkpoint stays |
    | A damaged checkpoint | Resuming warns, and takes the one before. With none left it refuses |
    | Another run's checkpoint, a second trainer | It is refused |

    PyTorch's threads spin while they wait, so the trainer counts the free cores every eight
    seconds. A run by the clock uses as many threads. One with `threads`, `steps` or `evaluations`
    keeps its own, which on Linux then sleep instead; elsewhere give a busy machine `threads=1`.

    Under `torchrun` each rank plays its own boards, gradients are averaged, and only rank 0 needs
    to see the folder. A rank takes the GPU of its `LOCAL_RANK`, or the one that your program has
    set, or one by `SLURM_LOCALID` or its rank. Gradients go by NCCL if every rank has a GPU of its
    own, and else by gloo. A process group that your program has opened is used, and stays open.

    Args:
        config: The settings.
        network: Your own, instead of the algorithm's default: a module with
            `forward(obs) -> (logits[B, actions], value[B])`, which is trained in place from the
            weights that it has. Or a class or function that makes one, which is called under the
            run's seed, and with `variant=` if it takes that. BatchNorm and dropout work.
        on_metrics: Called with each row. What it adds to the row is stored too, and it cannot
            change what is there. It may raise `StopTraining`.
        quiet: Show no progress.

    Raises:
        KeyboardInterrupt: After a signal to stop, once the run is saved.
        FloatingPointError: The loss or the weights are not finite.
    """
    if not isinstance(config, TrainConfig):
        raise ValueError(f"train takes an agents.TrainConfig, not {brief(config)}")
    if not (on_metrics is None or callable(on_metrics)):
        raise ValueError(f"on_metrics must be a function of a row, not {brief(on_metrics)}")
    maker = None if isinstance(network, nn.Module) else network  # opponents need their own
    with ExitStack() as stack:
        ranks = stack.enter_context(processes(config.device))
        folder, origin, plan = _open(config, maker, ranks, stack)
        ranks = stack.enter_context(ranks.on(plan.config.device))
        if origin.checkpoint and origin.checkpoint.path.name == FINAL_NAME:
            finished = origin.checkpoint.restore(network).to(ranks.device)
            return Agent(finished.eval(), variant=plan.variant, rules=plan.rules)

        threads = stack.enter_context(cores.Threads(plan.config.threads))
        history: list[Row] = []
        listeners: list[display.Listener] = []
        with ranks.failing_together():  # whatever can be refused is, before there is a folder
            if plan.config.tensorboard and folder:
                display.tensorboard_writer()
            if folder and not quiet:
                listeners.append(stack.enter_context(display.live(history)))
            against = stack.enter_context(opponents.loaded(plan, "against", maker))
            scored = (
                stack.enter_context(opponents.loaded(plan, "opponents", maker)) if folder else {}
            )
            files = opponents.unchanged_files(plan, origin.stored) if folder else {}
            network, afresh = _first_network(plan, network, origin, ranks)
        seed = int(np.random.default_rng([plan.config.seed, ranks.rank]).integers(2**62))
        context = Context(plan, ranks, seed, opponents.of_run(plan, ranks, against, network, seed))
        loop = Loop(
            context=context,
            learner=_new_learner(network, context),
            threads=threads,
            folder=folder,
            curve=Curve(plan, scored) if scored else None,
            history=history,
            on_metrics=on_metrics,
            listeners=listeners,
            counters=Counters(),
        )
        if origin.checkpoint:
            loop.resume(origin.checkpoint)
        network = loop.learner.network

        threads.adjust()
        with ranks.failing_together():
            if folder and origin.stored:
                folder.rewind(loop.counters.steps)
                folder.note_machine(origin.stored, _machine(ranks, threads), loop.counters.steps)
                history += folder.rows()
            elif folder:
                facts = {
                    "network": networks.describe(network),
                    "parameters": sum(weight.numel() for weight in network.parameters()),
                    "parent": origin.parent and _described(origin.parent, afresh),
                    "opponent_files": files,
                    "machine": _machine(ranks, threads),
                }
                stack.enter_context(folder.created(plan.stored | facts))
        if folder and plan.config.tensorboard:
            log = display.tensorboard_log(folder.path / "tensorboard", loop.counters.steps)
            listeners.append(stack.enter_context(log))
        loop.run()
    network.eval()
    return loop.agent()


def _open(
    asked: TrainConfig, maker: networks.Source | None, ranks: Ranks, stack: ExitStack
) -> tuple[RunFolder | None, Origin, Plan]:
    """Only the leading rank reads and writes the run's files. It tells the others what it found."""
    folder = None
    origin = Origin()
    game = asked.variant
    with ranks.failing_together():
        if ranks.leads:
            folder = RunFolder(asked.out)
            if folder.holds_a_run if asked.auto_resume else asked.resume:
                origin = stack.enter_context(folder.reopened())
            else:
                folder.require_empty()
                game = opponents.game_of(asked, maker)
                origin = Origin(parent=parent_of(asked.init, game))
    origin, game, threads = ranks.gather((origin, game, cores.default_threads()))[0]
    with ranks.failing_together():
        if origin.stored:
            plan = resumed(asked, origin.stored)
        elif origin.parent:
            plan = extended(asked, origin.parent, threads)
        else:
            plan = started(asked, game, threads)
    return folder, origin, plan


def _first_network(
    plan: Plan, own: networks.Source | None, origin: Origin, ranks: Ranks
) -> tuple[nn.Module, list[str]]:
    """The network, and those of its weights that `init` could not give."""
    ranks.seed(plan.config.seed)
    afresh: list[str] = []
    source = origin.checkpoint or origin.parent
    if source and source.variant is plan.variant:
        network = source.restore(own)
    elif source:
        network, afresh = _transferred(source, own, plan.variant)
    else:
        made = plan.algo.default_network(plan.variant) if own is None else own
        network = networks.make(made, plan.variant)
    if not inference.check(network.to(ranks.device), plan.variant):
        raise ValueError(
            f"training needs a value, and this {type(network).__name__} gives none: return "
            f"(logits[B, {plan.variant.actions}], value[B])"
        )
    return network.train(), afresh


def _transferred(
    parent: Checkpoint, own: networks.Source | None, variant: Variant
) -> tuple[nn.Module, list[str]]:
    """The parent's kind of network for another game, with the weights whose shapes fit."""
    network = networks.build(parent.description["network"], variant, own)
    fitting = networks.load_fitting(network, parent.weights())
    afresh = [name for name in network.state_dict() if name not in fitting]
    if not fitting:
        raise ValueError(f"no weight of {parent.path} fits this network for {variant}")
    if afresh:
        warnings.warn(
            f"init plays {parent.variant}, so in {variant} these weights start afresh: "
            f"{', '.join(afresh)}. The other {len(fitting)} are taken over",
            stacklevel=2,
        )
    return network, afresh


def _new_learner(network: nn.Module, context: Context) -> Learner:
    context.ranks.share(list(network.state_dict().values()))
    with context.ranks.failing_together():
        learner = context.plan.algo.learner(network, context)
        if context.opponents and not context.opponents.envs:
            raise cannot_train_against(context.plan.algo)
    context.ranks.share(list(learner.network.state_dict().values()))  # it may have added to them
    return learner


def _described(parent: Checkpoint, afresh: list[str]) -> Json:
    facts = {name: parent.description.get(name) for name in ("sha256", "run_id", "counters")}
    return {"path": str(parent.path.absolute()), **facts, "afresh": afresh}


def _machine(ranks: Ranks, threads: cores.Threads) -> Json:
    """What it takes to repeat a run, beside its settings."""
    versions = {
        "checkers-env": importlib.metadata.version("checkers-env"),
        "torch": str(torch.__version__),
        "numpy": np.__version__,
        "numba": numba.__version__,
        "python": platform.python_version(),
    }
    is_gpu = ranks.device.type == "cuda"
    return {
        "versions": versions,
        "device": str(ranks.device),
        "processor": torch.cuda.get_device_name(ranks.device) if is_gpu else _cpu(),
        "threads": threads.count,
        "ranks": ranks.size,
    }


def _cpu() -> str:
    """Its instructions decide the rounding."""
    return f"{platform.machine()} {torch.backends.cpu.get_cpu_capability()}"
