"""The null of cases and controls without covariates: their labels, permuted within strata."""
