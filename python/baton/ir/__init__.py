"""The core that all else builds on: the dialect, what its ops mean, and targets."""
