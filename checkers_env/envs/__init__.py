"""The environments. Make them with `gymnasium.make`, `gymnasium.make_vec` or `aec_env`."""
