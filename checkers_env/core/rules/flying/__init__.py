"""The rulebook for games with flying kings: Russian, Brazilian and international draughts."""
