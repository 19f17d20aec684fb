"""A game against an agent in the terminal. docs/terminal.md describes it."""

from agents.terminal.dialogue import Dialogue
from agents.terminal.sitting import Sitting

__all__ = ["Dialogue", "Sitting"]
