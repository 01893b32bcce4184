"""Names of the classes and types in the data sets that the kit knows."""

MOTIF_CLASSES = ["House", "HouseX", "Comp4", "Comp5"]
MOTIF_COLOURS = ["red", "orange", "green", "blue", "magenta"]
ENZYMES_CLASSES = ["EC1", "EC2", "EC3", "EC4", "EC5", "EC6"]
ENZYMES_NODES = ["helix", "sheet", "turn"]
# The GNNBoundary paper calls label 0 "HE" and label 2 "Astro". docs/data.md says why we swap them.
COLLAB_CLASSES = ["Astro", "CM", "HE"]
MUTAG_CLASSES = ["non-mutagenic", "mutagenic"]
MUTAG_ATOMS = ["C", "N", "O", "F", "I", "Cl", "Br"]
BONDS = ["aromatic", "single", "double", "triple"]
