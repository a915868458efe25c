"""Each operator's gradient, by family. Importing this package registers them all."""

from baton.support.discovery import import_submodules

import_submodules(__name__)
