"""A history and constraints in, a `Plan` out."""
