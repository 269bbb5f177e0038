"""Stamps, poses, health and the ground, worked out once for each reading."""
