"""The HTTP layer: one router for each resource, and what they share."""
