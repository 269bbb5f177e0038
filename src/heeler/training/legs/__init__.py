"""Trains the leg classifier."""
