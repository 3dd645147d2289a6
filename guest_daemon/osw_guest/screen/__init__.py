"""The desktop's pixels: screenshots, frame streams and video."""

import os

# NumPy's BLAS starts a spinning thread for each core as it loads, and nothing here uses it. The
# setting is withdrawn afterwards, because the programs that the daemon starts would inherit it.
if "OPENBLAS_NUM_THREADS" not in os.environ:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    import numpy  # noqa: F401

    del os.environ["OPENBLAS_NUM_THREADS"]
