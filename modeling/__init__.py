"""Train, score and run models on gecforge datasets."""

import os

# On Linux, torch's OpenMP threads spin 300,000 times while they wait for each other. If another program holds a core,
# they spin away the time of the very thread that they wait for: on two cores, training was eight times slower than on
# one thread. Never to spin is no better, since they meet 3,000 times in a step. A short spin bridges most of those
# waits, and wastes little on a long one. OpenMP reads the variable when torch is imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
