"""Turns Python functions, and chains of ops in a graph, into calls of `lanewise::fused`."""
