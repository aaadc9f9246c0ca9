"""Turning a function into a graph, by calling it with tracers in place of its arrays."""
