"""Everything that one thread of search reads and writes, as one record that kernels pass around."""

import numpy as np

from checkers_env.kernels import MERITS, Records

# The evaluator's shape is fixed, so that its loops are compiled once and for known lengths.
FEATURES, FIRST_LAYER, SECOND_LAYER = 128, 256, 32

SCALE = 4096  # a score is a whole number: this many times the evaluator's output
MAX_SCORE = 8 * SCALE
WIN = 1_000_000  # less the plies that it takes
MAX_DEPTH = 40
MAX_PLIES = MAX_DEPTH + 32  # past its depth, each ply takes a piece
MAX_HISTORY = 200  # plies of the game that the search looks back for repetitions
MAX_WANTED = 512

SEARCH = np.dtype(
    [
        ("first", np.float32, (FEATURES, FIRST_LAYER)),
        ("second", np.float32, (SECOND_LAYER, FIRST_LAYER)),
        ("second_bias", np.float32, SECOND_LAYER),
        ("last", np.float32, SECOND_LAYER),
        # For even and odd plies: the first layer's output for the position evaluated last.
        ("sums", np.float32, (2, FIRST_LAYER)),
        ("active", np.float32, FIRST_LAYER),
        ("summed", np.int64, (2, 4)),  # that position's four kinds of pieces
        ("material", np.float32, 4),
        ("last_bias", np.float64),
        ("rules", np.int64, 3),
        ("merits", np.int64, MERITS),
        ("path", np.int64, MAX_HISTORY + MAX_PLIES),  # position keys: the game's, then the line's
        ("root", np.int64),  # the root's place in `path`
        ("nodes", np.int64),
        ("stop", np.int64),  # another thread may set it
        # For a network that runs in PyTorch: the leaves to ask it about, and their score till then.
        ("batch_size", np.int64),  # 0 for the compiled evaluator
        ("guess", np.int64),
        ("wanted_count", np.int64),
        ("wanted", np.int64, (MAX_WANTED, 4)),  # key, own, enemy, kings
    ]
)


def new_memory() -> Records:
    """A zeroed `SEARCH[1]` that starts on a cache line, as vector loads like."""
    raw = np.zeros(SEARCH.itemsize + 64, np.uint8)
    return np.ndarray(1, SEARCH, raw, -raw.ctypes.data % 64)
