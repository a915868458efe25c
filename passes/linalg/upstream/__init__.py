"""Reads ops of upstream's dialects, and lowers them to the few forms that the back ends compile.

It takes whatever has a meaning on tensors, one op to a kernel. What is to be fast is first turned
into relay ops by `relay-from-linalg`.
"""
