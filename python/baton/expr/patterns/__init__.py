"""Dataflow patterns on expressions: matching, rewriting, and cutting matches out."""
