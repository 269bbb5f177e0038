"""Controllers: from a goal to a velocity."""
