"""Cuts a program into the parts that back ends run, and the parts that Baton compiles."""
