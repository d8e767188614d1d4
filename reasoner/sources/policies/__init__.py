"""Whatever a user offers as a policy, read."""
