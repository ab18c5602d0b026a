"""From statistics and a null distribution to p-values, for every kind of test."""
