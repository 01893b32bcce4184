"""Settings for the tests and for the notebooks that nbval runs."""

import os

# Two test processes share the machine, so each keeps to one thread.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("TQDM_DISABLE", "1")
