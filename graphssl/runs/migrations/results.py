"""Bringing the JSON of older results into today's form."""

from typing import Any

_FORMAT_1_TITLES = {
    "pretrained": "pretrained encoder",
    "scratch": "trained from scratch",
    "untrained": "untrained encoder",
    "raw": "raw features",
    "propagated": "propagated features",
    "common-neighbours": "common neighbours",
    "adamic-adar": "Adamic-Adar",
    "three-step-paths": "three-step paths",
    "fingerprints": "fingerprint forest",
}


def migrated_results(results: dict[str, Any]) -> dict[str, Any]:
    """Return the decoded `results.json` or `study.json` of any earlier format as the current one.

    Format 1 saved no roles and few titles. Its one verdict was against the strongest baseline.
    """
    if results["format_version"] != 1:
        return results
    rows, methods, verdict = results["rows"], results.get("methods", ["pretrained"]), results.get("verdict")
    prefixes = {name: name.partition("-")[0] for name in rows}
    roles = {
        name: prefix if prefix in ("scratch", "untrained") else "baseline" for name, prefix in prefixes.items()
    }
    results = results | {
        "format_version": 2,
        "titles": _FORMAT_1_TITLES | results.get("titles", {}),
        "roles": roles | {name: "pretrained" for name in methods if name in rows},
    }
    if not verdict:
        return results
    sign = -1 if results.get("kind") == "regression" else 1
    ranked = [next(iter(rows)), *results["differences"]]
    row = max(ranked, key=lambda name: sign * rows[name]["validation"])
    outcome = {"helped": "better", "hurt": "worse"}.get(verdict["outcome"], verdict["outcome"])
    best = {"row": row, "baseline": verdict["baseline"], "outcome": outcome}
    return results | {"best_model": best, "recorded_sentence": verdict["sentence"]}
