"""A panel, an experiment and a model in, a `Result` out."""
