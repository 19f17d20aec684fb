"""How do several agents rank? Schedules, isolated bots and standings."""
