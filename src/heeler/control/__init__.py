"""Controllers, and the guard that has the last word on their commands."""
