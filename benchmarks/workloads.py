"""The work that `speed.py` times, as flags of `graphssl pretrain`."""

from pathlib import Path
from typing import Any, NamedTuple

from synthetic import power_law_graph

from graphssl.config.fields import read_yaml

ARXIV_SIZE = {"nodes": 169_343, "edges": 1_157_799, "features": 128}


class Workload(NamedTuple):
    title: str
    target: float  # Times as fast as tuned PyG.
    settings: dict[str, Any]

    def flags(self, folder: Path) -> dict[str, Any]:
        """Generated data is written to `folder`."""
        data = self.settings["data"]
        return self.settings | {
            "data": str(power_law_graph(folder / "graph.npz", **data)) if isinstance(data, dict) else data
        }


def _graphcl(data: str, depth: int, width: int, batch_size: int, epochs: int) -> dict[str, Any]:
    views = {"augment": "node-drop", "augment_rate": 0.2, "temperature": 0.2}
    shape = {"encoder": "gin", "depth": depth, "width": width, "batch_size": batch_size}
    return {"method": "graphcl", "data": data, **shape, **views, "lr": 0.01, "epochs": epochs}


def _dgi(data: Any, depth: int, width: int, epochs: int) -> dict[str, Any]:
    shape = {"encoder": "gcn", "depth": depth, "width": width, "dropout": 0, "sampler": "full"}
    return {"method": "dgi", "data": data, **shape, "lr": 0.001, "epochs": epochs, "patience": epochs}


_GRAPHMAE = read_yaml(Path(__file__).resolve().parents[1] / "configs" / "graphmae" / "cora.yaml")
WORKLOADS = {
    "graphcl-nci1": Workload("GraphCL, NCI1, GIN 3x32", 4, _graphcl("nci1", 3, 32, 128, 20)),
    "graphcl-molhiv": Workload("GraphCL, molhiv, GINE 5x128", 2, _graphcl("ogbg-molhiv", 5, 128, 256, 2)),
    "dgi-cora": Workload("DGI, Cora, GCN 1x512", 12, _dgi("cora", 1, 512, 300)),
    "dgi-pubmed": Workload("DGI, PubMed, GCN 1x512", 3, _dgi("pubmed", 1, 512, 30)),
    "graphmae-cora": Workload("GraphMAE, Cora, GAT 2x512", 3, _GRAPHMAE | {"epochs": 50}),
    "dgi-arxiv": Workload("DGI, arxiv's size, GCN 2x256", 2.5, _dgi(ARXIV_SIZE, 2, 256, 4)),
}
