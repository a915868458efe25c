"""Passes about the functional language: lets, closures and global functions."""
