"""The one door to any model, the paper's GCN, its training and its checkpoints."""
