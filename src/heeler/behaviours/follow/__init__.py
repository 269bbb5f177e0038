"""Follow: keep to one person, and look for them when they are out of sight."""
