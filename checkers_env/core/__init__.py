"""The compiled core: rules, encodings, baseline opponents and episodes, on bitboards.

Nothing here checks its arguments or array bounds. The layers above do that first.
"""
