"""How large a game may be. The writer keeps to these too, so what it writes can be read."""

MAX_GAME_LENGTH = 1_000_000  # characters
MAX_PLIES = 20_000  # in the main line and its variations together
MAX_NESTING = 64  # variations within variations
MAX_READINGS = 64  # of a line's ambiguous captures that are still open at one time
MAX_FAULTS = 1000  # mistyped moves and stray brackets, which a variation may have
MAX_WARNINGS = 100
MAX_TAG_LENGTH = 10_000  # characters, as written
