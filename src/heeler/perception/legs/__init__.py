"""Legs in 2D scans: segments, a boosted classifier, and pairs."""
