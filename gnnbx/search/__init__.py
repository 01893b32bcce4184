"""Two ways to search the space of graphs: gradient descent on a sampler, and discrete edits."""
