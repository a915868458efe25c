"""All the stages as one page, which needs no other file and no network."""

import base64
import hashlib
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from importlib import resources
from string import Template
from typing import Any

from baton.runtime.machine import thread_count
from baton.tools.profile import Profile
from baton.tools.viz.drawing import to_svg
from baton.tools.viz.history import Stage

# They are joined into one script, and only the last runs anything at once.
_SCRIPTS = ("elements", "camera", "overview", "following", "search", "details", "kernels", "page")


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _kernels(profile: Profile) -> dict[str, Any]:
    rows = [
        asdict(calls[0]) | profile.rates(calls) | {"calls": len(calls)}
        for calls in profile.by_kernel()
    ]
    return {"summary": profile.summary(), "rows": rows}


def to_page(title: str, stages: Sequence[Stage], shown: int, profile: Profile | None) -> str:
    """The page opens at the stage `shown`."""
    with ThreadPoolExecutor(thread_count(None)) as pool:
        drawings = list(pool.map(to_svg, (stage.items for stage in stages)))
    data = {
        "title": title,
        "shown": shown,
        "stages": [
            {"name": stage.name, "items": list(map(vars, stage.items)), "svg": svg}
            for stage, svg in zip(stages, drawings, strict=True)
        ],
        "kernels": profile and _kernels(profile),
    }
    script = "\n".join(_asset(f"scripts/{name}.js") for name in _SCRIPTS)
    return Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # With no "<" in it, nothing in the data can end its element.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )
