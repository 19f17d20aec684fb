"""Two steps of GRPO with TRL: a small language model learns from the values of its moves.

Two steps only show that the parts fit. To see it learn, take a larger model, a GPU and thousands.

    pip install ".[trl]"
    python examples/grpo.py
"""

from pathlib import Path

import torch
import tyro
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

import agents


def main(
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct",
    steps: int = 2,
    tokens: int = 12,
    out: Path = Path("runs/grpo"),
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    prompts = out / "prompts.jsonl"
    agents.save_prompts(prompts, steps, chat=True, compact=True)
    dataset = Dataset.from_json(str(prompts), cache_dir=str(out))

    config = GRPOConfig(
        output_dir=str(out),
        max_steps=steps,
        num_generations=4,  # replies to one position, which GRPO compares
        per_device_train_batch_size=4,
        max_completion_length=tokens,
        logging_steps=1,
        save_strategy="no",
        bf16=torch.cuda.is_available(),
    )
    trainer = GRPOTrainer(model, agents.move_reward, config, train_dataset=dataset)
    trainer.train()
    for row in trainer.state.log_history[:steps]:
        print(f"Step {row['step']}: mean reward {row['reward']:.2f}")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
