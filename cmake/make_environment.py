"""Make a venv with this checkout's Baton: make_environment.py FOLDER BUILT_FILE...

The package has the wheel's layout and scripts, which pyproject.toml gives. Its sources are links,
so an edit needs no new build.
"""

import os
import shlex
import shutil
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def link_sources(packages: dict[str, str], site: Path) -> None:
    for name, source in packages.items():
        if (ROOT / source).is_dir():
            shutil.copytree(
                ROOT / source,
                site / name,
                ignore=shutil.ignore_patterns("__pycache__"),
                copy_function=os.symlink,
                dirs_exist_ok=True,
            )
        else:
            (site / name).parent.mkdir(parents=True, exist_ok=True)
            (site / name).symlink_to(ROOT / source)


def write_script(path: Path, entry_point: str) -> None:
    module, _, function = entry_point.partition(":")
    code = f"import sys, {module}; sys.exit({module}.{function}())"
    # A shebang line could not hold a path with spaces.
    command = shlex.join([str(path.with_name("python")), "-P", "-c", code])
    path.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    path.chmod(0o755)


def main(folder: str, *built_files: str) -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    venv.create(folder, system_site_packages=True, symlinks=True, clear=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    link_sources(project["tool"]["scikit-build"]["wheel"]["packages"], site)
    # These are copies, since the plugin finds its environment from its real path.
    for file in built_files:
        shutil.copy(file, site / "baton")
    for name, entry_point in project["project"]["scripts"].items():
        write_script(Path(folder) / "bin" / name, entry_point)


if __name__ == "__main__":
    main(*sys.argv[1:])
