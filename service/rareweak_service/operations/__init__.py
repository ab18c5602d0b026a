"""The operations, as functions from a request to a plan. `registry` declares them all."""
