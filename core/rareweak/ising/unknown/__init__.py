"""Models with unknown parameters: their estimates, and the null that is free of them."""
