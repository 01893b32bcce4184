"""Graphs: what a model takes, dense batches of them, validity rules and conversions."""
