"""Score a pretrained encoder on labels. The same command as `graphssl finetune`."""

import sys

from graphssl.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["finetune", *sys.argv[1:]]))
