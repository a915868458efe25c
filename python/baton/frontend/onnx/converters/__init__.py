"""A converter for each ONNX op, by family. Importing this package fills the table."""

from baton.support.discovery import import_submodules

import_submodules(__name__)
