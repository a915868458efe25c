"""A model's names as text that is safe to show."""


def printable(text: str) -> str:
    """With control characters spelt out, so that they cannot steer a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
