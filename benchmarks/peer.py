"""One run of a PyTorch side of `speed.py`: graphssl's model, batches, augmentation and loss, in float32."""

import argparse
import importlib
import json
import time
from functools import partial
from pathlib import Path

import torch

from graphssl import load_data
from graphssl.cli.process import keep_freed_memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", type=json.loads, help="The flags of graphssl pretrain, as JSON.")
    parser.add_argument("style", choices=["usual", "tuned", "custom", "compiled"])
    parser.add_argument("device")
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    settings = arguments.settings
    module, manner = {
        "usual": ("pyg_peer", False),
        "tuned": ("pyg_peer", True),
        "custom": ("custom_peer", lambda function: function),
        "compiled": ("custom_peer", partial(torch.compile, dynamic="batch_size" in settings)),
    }[arguments.style]
    if module == "custom_peer":  # The allocator as graphssl's commands set it.
        keep_freed_memory()
    torch.manual_seed(0)
    build = getattr(importlib.import_module(module), settings["method"])
    epoch = build(load_data(settings["data"]), settings, manner, arguments.device)
    loss = epoch()
    began = time.perf_counter()
    for _ in range(settings["epochs"] - 1):
        loss = epoch()
    seconds = (time.perf_counter() - began) / (settings["epochs"] - 1)
    arguments.out.write_text(json.dumps({"seconds_per_epoch": seconds, "loss": loss}))


if __name__ == "__main__":
    main()
