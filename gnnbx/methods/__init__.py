"""One module for each idea in the papers."""
