"""The scratch folder into which Relay's scripts export their libraries."""

import os
import tempfile


class TempDirectory:
    """A folder that is removed with this object."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="baton-")
        self.temp_dir = self._folder.name

    def relpath(self, name: str) -> str:
        return os.path.join(self.temp_dir, name)

    def listdir(self) -> list[str]:
        return os.listdir(self.temp_dir)

    def remove(self) -> None:
        self._folder.cleanup()


tempdir = TempDirectory
