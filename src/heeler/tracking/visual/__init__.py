"""Who is who in a stream of pictures."""
