"""Recomputing the papers' results, storing them, and setting them beside the published ones."""
