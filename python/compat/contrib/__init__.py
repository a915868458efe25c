"""The parts of TVM's `contrib` that Relay's users need."""

from baton.support.discovery import lazy_names as _lazy_names

__getattr__ = _lazy_names(__name__)
