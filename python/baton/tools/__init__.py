"""Commands for looking at and measuring models."""
