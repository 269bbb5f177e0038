"""What is in the way: one layered map for the guard, the planner, finding and carrying."""
