"""The Hub protocol, by which draughts GUIs and bots talk to engines: both of its ends."""
