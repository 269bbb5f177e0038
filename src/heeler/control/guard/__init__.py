"""The guard: the last word on every command. It uses nothing learned."""
