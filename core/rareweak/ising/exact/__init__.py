"""Models whose structure gives an exact law, or exact independent draws."""
