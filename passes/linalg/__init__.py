"""From the relay dialect to linalg on tensors: one file of lowerings for each op family."""
