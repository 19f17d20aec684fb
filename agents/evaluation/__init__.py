"""How strong is it? Matches, tournaments, perfect endgames and agreement with real games."""
