"""The dialect from Python: its ops and what they mean, patterns over them, and targets."""

from baton.support.discovery import lazy_names as _lazy_names

__getattr__ = _lazy_names(__name__)
