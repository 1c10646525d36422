"""What several trainers share that needs NumPy or torch, and so cannot be in the core."""
