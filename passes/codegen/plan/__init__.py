"""What the plans of all back ends share: the order of calls, and the memory of tensors."""
