"""A game against an agent in the terminal. docs/terminal.md describes it."""
