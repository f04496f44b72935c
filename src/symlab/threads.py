"""Importing this, before NumPy or torch, gives each of them one thread.

Cores then go to other jobs, and sums are added in one order whatever the core count, so that runs agree bit for bit.
"""

import os

os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
