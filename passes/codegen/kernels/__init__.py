"""What back ends share: kernels as functions, their stages as Python values, and memory plans."""
