"""Turns upstream's linalg and tensor ops into relay ops, so that the graph passes apply to them."""
