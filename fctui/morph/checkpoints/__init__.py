"""A morph run's checkpoints: their format and their names."""
