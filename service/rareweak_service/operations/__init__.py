"""Each operation, once, as a function from a request to a result."""
