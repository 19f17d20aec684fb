"""The tablebase's compiled code. It has a folder to itself, as any change here recompiles it."""
