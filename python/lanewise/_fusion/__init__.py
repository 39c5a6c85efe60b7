"""Turns the chains of ops in a running function, or in a graph, into calls of `lanewise::fused`."""
