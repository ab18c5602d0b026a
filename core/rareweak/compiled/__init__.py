"""What every numba kernel is built from: the decorator, SIMD lanes and random streams."""
