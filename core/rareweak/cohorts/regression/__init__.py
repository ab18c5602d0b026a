"""The null of a cohort with covariates or a quantitative trait: its residuals, redrawn."""
