"""The reward function and the prompts, under the real TRL. The model is downloaded by name."""

import runpy
from pathlib import Path

import pytest

import agents

pytestmark = pytest.mark.slow


def test_the_example_takes_two_steps_on_our_rewards(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    pytest.importorskip("trl")
    reward = agents.move_reward
    paid = []

    def move_reward(completions, **columns):
        paid.append(reward(completions, **columns))
        # Whatever the model said, a best move in its place would have earned 1.
        moves, values = columns["moves"][0], columns["values"][0]
        best = [[{"role": "assistant", "content": f"Move: {moves[values.index(max(values))]}"}]]
        assert reward(best * len(completions), **columns) == [1] * len(completions)
        return paid[-1]

    monkeypatch.setattr(agents, "move_reward", move_reward)
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "grpo.py"))
    example["main"](tokens=8, out=tmp_path)
    printed = capsys.readouterr().out
    assert [len(rewards) for rewards in paid] == [4, 4]
    for step, rewards in enumerate(paid, 1):
        assert f"Step {step}: mean reward {sum(rewards) / 4:.2f}" in printed
