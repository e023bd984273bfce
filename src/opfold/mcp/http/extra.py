"""What to say when the `http` extra is not installed."""

import sys

from opfold.runtime.errors import Unavailable


def missing_extra(error: ImportError) -> Unavailable:
    if getattr(sys, "frozen", False):
        return Unavailable("This executable cannot serve HTTP. Build it with `opfold build --http`.")
    return Unavailable(f'{error.name} is missing. Install it with: pip install "opfold[http] @ {_source()}"')


def _source() -> str:
    """Where this copy came from, as its installer recorded it."""
    import json
    from importlib import metadata

    try:
        record = json.loads(metadata.distribution("opfold").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        record = {}
    url = record.get("url", "file:///PATH/TO/opfold")
    return f"{vcs['vcs']}+{url}@{vcs['commit_id']}" if (vcs := record.get("vcs_info")) else str(url)
