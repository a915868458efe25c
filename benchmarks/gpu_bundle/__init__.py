"""The GPU's tests and benchmark, packed for a machine that has no compiler."""
