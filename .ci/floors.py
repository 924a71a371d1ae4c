"""Print a requirement for the oldest release that pyproject.toml allows of each package that users install."""

import re
import sys
import tomllib
from pathlib import Path

EXTRAS = ("chem", "cluster", "tensorboard")

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
extras = [requirement for extra in EXTRAS for requirement in project["optional-dependencies"][extra]]
for requirement in (*project["dependencies"], *extras):
    floor = re.match(r"([\w.-]+)[>=]=([\w.]+)", requirement)
    if floor is None:
        sys.exit(f"{requirement} has no floor. Begin its versions with >=.")
    sys.stdout.write(f"{floor[1]}=={floor[2]}\n")
