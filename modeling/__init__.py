"""Train, score and run models on gecforge datasets."""

import os

# torch's OpenMP threads spin while they wait for each other. If another program, or our own batch thread, holds a core,
# they spin away the time of the very thread that they wait for: on two cores, training was eight times slower.
# OpenMP reads this when torch is imported, and its own GOMP_SPINCOUNT or KMP_BLOCKTIME still comes first.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
