"""What the back ends share: outlining kernels, reading them into stages, and emitting those."""
