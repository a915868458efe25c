"""Explains the names of TVM that Baton lacks: `hooks` notices them, and `advice` has the words."""
