"""Tracks and identity: where everyone is, and which of them is the target."""
