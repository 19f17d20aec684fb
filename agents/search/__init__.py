"""Alpha-beta search on the compiled core, with a network's values at the leaves."""
