"""The rules: one interface, and a rulebook for each family of games."""
