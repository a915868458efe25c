"""A model as a shared library and a header, for programs in C and C++."""

from baton.driver.c_library.export import export_library, is_library

__all__ = ["export_library", "is_library"]
