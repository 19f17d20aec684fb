"""The rulebook of American checkers: short kings, and men that capture forwards only."""
