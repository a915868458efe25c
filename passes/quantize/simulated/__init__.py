"""Relay's quantization flow, which simulates rounding and then realizes it in integers."""
