"""What lets pip build Baton in any Python 3.12: fetching a toolchain, and bundling part of it."""
