name: gnnbx
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pytorch-cpu
  - pytorch_geometric>=2.7
  - ipywidgets>=8.1
  - jupyterlab>=4.2
  - matplotlib-base>=3.9
  - nbformat
  - networkx>=3.3
  - numpy>=2
  - pandas>=2.2
  - platformdirs
  - scikit-learn>=1.5
  - scipy>=1.13
  - tqdm
  - rdkit
  - hypothesis
  - nbval
  - pytest
  - pytest-xdist
  - hatchling
  - editables
  - pip
