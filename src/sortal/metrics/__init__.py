"""How good a set of decisions is."""
