"""Arrays in, the distribution of a counterfactual out."""
