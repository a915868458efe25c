"""Gathers the licences of the conda packages that some files come from."""

import json
import shutil
from pathlib import Path
from typing import Any

Package = dict[str, Any]
"""conda's record of an installed package."""

_HEADING = """\
The files beside this folder come from these packages of conda-forge. The recipe inside each package
names its source code. They are separate programs and shared libraries, and may be replaced.
"""


def write_licenses(prefix: Path, files: set[str], folder: Path) -> None:
    """Give each package that has one of `files` a folder of its terms, and list the packages."""
    records = (json.loads(path.read_bytes()) for path in sorted(prefix.glob("conda-meta/*.json")))
    packages = {record["name"]: record for record in records}
    root = prefix.resolve()
    real_files = {str((root / name).resolve().relative_to(root)) for name in files}
    owners = [each for each in packages.values() if real_files.intersection(each["files"])]
    if unowned := real_files.difference(*(owner["files"] for owner in owners)):
        raise LookupError(f"{min(unowned)} is from no conda package, so its licence is unknown")

    lines = [_HEADING]
    for owner in owners:
        texts = _texts(prefix, owner)
        if "GCC-exception" in owner["license"]:
            # GCC's packages have only the exception, and not the licence that it amends.
            texts += [
                x for x in _texts(prefix, packages["ld_impl_linux-64"]) if x.name == "COPYING3"
            ]
        (folder / owner["name"]).mkdir(parents=True, exist_ok=True)
        for text in texts:
            shutil.copy(text, folder / owner["name"])
        lines.append(f"{owner['fn']}: {owner['license']}")
    (folder / "README").write_text("\n".join(lines) + "\n")


def _texts(prefix: Path, package: Package) -> list[Path]:
    """A package's licence files. Most are not installed, and stay in the cache of packages."""
    cached = Path(package["extracted_package_dir"], "info/licenses")
    texts = [path for path in cached.rglob("*") if path.is_file()]
    texts += [prefix / name for name in package["files"] if name.startswith("share/licenses/")]
    if not texts:
        raise LookupError(f"the licence of {package['name']} is not in {cached}")
    return texts
