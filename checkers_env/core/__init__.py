"""The compiled core, on bitboards: a rulebook for each family of rules, and what they share.

Nothing here checks its arguments or array bounds. The layers above do that first.
"""
