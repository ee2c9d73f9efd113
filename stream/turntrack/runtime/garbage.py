"""The garbage collector's settings, for a process that is ours. The Python API leaves them alone."""

import gc


def collect_rarely() -> None:
    """A batch makes thousands of lists and no cycle: searching them every 700, as Python would, costs a tenth."""
    gc.freeze()  # nor need what start-up made be searched again
    gc.set_threshold(100_000)
    # Once glibc has freed so large a block, it keeps smaller ones for the next batch (mallopt(3), M_MMAP_THRESHOLD).
    bytes(24 << 20)
