"""Statistics that look for a few small p-values among many, and their null distributions.

Each observation enters as the logit of its p-value u, which keeps both u and 1 - u exact.
"""
