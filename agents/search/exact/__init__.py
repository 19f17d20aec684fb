"""The exact search of American checkers: the fixed yardstick of the Elo ladder."""
