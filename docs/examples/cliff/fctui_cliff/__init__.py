"""An example trainer for fctui: Q-learning on a windy cliff."""
