"""The openings on which strength is judged."""

from checkers_env import Board
from checkers_env.openings import random_openings
from checkers_env.variants import Variant


def held_out_openings(variant: Variant, count: int = 156) -> list[Board]:
    """Six random plies. Training begins from three, and the recipes' own matches use seed 1."""
    return random_openings(count, variant=variant, plies=6, seed=2)
