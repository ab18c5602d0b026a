"""Finding where the signal lies, among many candidate sets of sites."""
