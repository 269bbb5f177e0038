"""The world model: all that is known at a tick, gathered in one place."""
