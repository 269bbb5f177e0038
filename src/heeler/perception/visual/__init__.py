"""Evidence from pictures about one person: their motion, their texture and their looks."""
