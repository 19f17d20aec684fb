"""The engine: a selective search on a small evaluator, in every game. It also teaches."""
