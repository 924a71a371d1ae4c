"""The JSON that Neo4j's `apoc.export.json.all` writes: a record for each node and for each relationship."""

import json
import re
from typing import Any

_FIRST_RECORD = re.compile(r'\s*\{\s*"type"\s*:\s*"node".*\}\s*\n\s*\{')


def load_json(text: str) -> Any:
    """Return the content of a JSON file. Neo4j's export, which has a record on each line, gives a list."""
    if _FIRST_RECORD.match(text):
        return [json.loads(line) for line in text.split("\n") if line.strip()]
    return json.loads(text)


def as_node_link(content: Any) -> Any:
    """Return Neo4j's records in the node-link layout, and any other content as it is.

    Neo4j's labels are kinds of node, so they become the feature `node_type` if they differ.
    """
    records = content
    if isinstance(content, dict) and all(isinstance(content.get(key), list) for key in ("nodes", "rels")):
        records = content["nodes"] + content["rels"]
    if not (isinstance(records, list) and records and all(map(_is_record, records))):
        return content
    nodes = [record for record in records if record["type"] == "node"]
    kinds = [":".join(node.get("labels", ())) for node in nodes]
    do_differ = len(set(kinds)) > 1
    return {
        "nodes": [
            node.get("properties", {}) | {"id": node["id"]} | ({"node_type": kind} if do_differ else {})
            for node, kind in zip(nodes, kinds, strict=True)
        ],
        "edges": [
            [edge["start"]["id"], edge["end"]["id"], edge.get("properties", {}) | {"type": edge["label"]}]
            for edge in records
            if edge["type"] == "relationship"
        ],
    }


def _is_record(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    if item.get("type") == "relationship":
        return {"start", "end", "label"} <= item.keys()
    return item.get("type") == "node" and "id" in item
