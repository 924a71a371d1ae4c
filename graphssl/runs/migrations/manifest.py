"""Bringing the JSON of an older manifest into today's form."""

from typing import Any

_SAMPLE_KEYS = ("sketch", "labels", "level", "rows")


def migrated(manifest: dict[str, Any]) -> dict[str, Any]:
    """Return the decoded `encoder.json` or `head.json` of any earlier format as the current one."""
    return _from_format_1(manifest) if manifest["format_version"] == 1 else manifest


def _from_format_1(manifest: dict[str, Any]) -> dict[str, Any]:
    """Format 1 read some tables in another way, and kept only a sample of what the weights saw, or nothing."""
    manifest = manifest | {"format_version": 2, "data": manifest["data"] | {"format_1": True}}
    if "architecture" not in manifest:
        return manifest
    seen = [
        {"fingerprint": each["fingerprint"], "sample": {key: each[key] for key in _SAMPLE_KEYS if key in each}}
        for each in manifest.get("seen") or [{"fingerprint": manifest["data"]["fingerprint"]}]
    ]
    return manifest | {"seen": seen}
