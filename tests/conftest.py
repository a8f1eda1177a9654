"""What keeps the suite within CI's time on two cores."""

import gc
import os

# An idle thread of torch's would spin, on the core that the other tests need.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")


def pytest_collection_finish():
    gc.collect()
    gc.freeze()  # or each full collection walks all of torch's objects
