"""A seeded 2D simulator: worlds, walkers, sensor models and scenarios."""
