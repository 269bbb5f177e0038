"""The guard, which has the last word on every command. It uses nothing learned."""
