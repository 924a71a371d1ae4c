"""What the publishers say about their data sets: names, addresses and metrics."""

from typing import NamedTuple

PLANETOID_NAMES = ("Cora", "CiteSeer", "PubMed")

_SCREENS = "MCF-7 MOLT-4 NCI-H23 OVCAR-8 P388 PC-3 SF-295 SN12C SW-620 UACC257 Yeast"
_TOX21 = "AhR AR AR-LBD ARE aromatase ATAD5 ER ER-LBD HSE MMP p53 PPAR-gamma"
_TEMPORAL = "dblp facebook highschool infectious mit tumblr"
_OTHERS = """
    AIDS alchemy_full BZR BZR_MD COX2 COX2_MD DHFR DHFR_MD ER_MD FRANKENSTEIN Mutagenicity MUTAG NCI1 NCI109
    PTC_FM PTC_FR PTC_MM PTC_MR QM9 ZINC_full ZINC_test ZINC_train ZINC_val
    DD ENZYMES KKI OHSU Peking_1 PROTEINS PROTEINS_full
    COIL-DEL COIL-RAG Cuneiform Fingerprint FIRSTMM_DB Letter-high Letter-low Letter-med MSRC_9 MSRC_21 MSRC_21C
    COLLAB DBLP_v1 deezer_ego_nets github_stargazers IMDB-BINARY IMDB-MULTI REDDIT-BINARY REDDIT-MULTI-5K
    REDDIT-MULTI-12K reddit_threads twitch_egos TWITTER-Real-Graph-Partial
    COLORS-3 SYNTHETIC SYNTHETICnew Synthie TRIANGLES
"""
TU_NAMES = (
    *_OTHERS.split(),
    *(screen + hydrogens for screen in _SCREENS.split() for hydrogens in ("", "H")),
    *(f"Tox21_{assay}_{part}" for assay in _TOX21.split() for part in ("training", "testing", "evaluation")),
    *(f"{network}_ct{task}" for network in _TEMPORAL.split() for task in (1, 2)),
)


class OgbDataset(NamedTuple):
    """An OGB data set's zip, below OGB's address and without the suffix, and its metric."""

    address: str
    metric: str


_MOLECULES = "graphproppred/csv_mol_download"
OGB = {
    "ogbn-arxiv": OgbDataset("nodeproppred/arxiv", "accuracy"),
    "ogbn-products": OgbDataset("nodeproppred/products", "accuracy"),
    "ogbn-proteins": OgbDataset("nodeproppred/proteins", "roc-auc"),
    "ogbl-citation2": OgbDataset("linkproppred/citation-v2", "mrr"),
    "ogbl-collab": OgbDataset("linkproppred/collab", "hits@50"),
    "ogbl-ddi": OgbDataset("linkproppred/ddi", "hits@20"),
    "ogbl-ppa": OgbDataset("linkproppred/ppassoc", "hits@100"),
    **{
        f"ogbg-mol{name}": OgbDataset(f"{_MOLECULES}/{name}", metric)
        for metric, names in {
            "roc-auc": "bace bbbp clintox hiv sider tox21 toxcast",
            "average-precision": "muv pcba",
            "rmse": "esol freesolv",
        }.items()
        for name in names.split()
    },
    "ogbg-mollipo": OgbDataset(f"{_MOLECULES}/lipophilicity", "rmse"),
}


def ogb_name(spelling: str) -> str | None:
    """Return OGB's name for a spelling such as `ogbg-molhiv`, the loader's `ogbg_molhiv` or the zip's `hiv`."""
    spelling = spelling.lower().replace("_", "-")
    return next((name for name, entry in OGB.items() if spelling in (name, entry.address.rpartition("/")[2])), None)
