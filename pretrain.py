"""Pretrain a graph encoder. The same command as `graphssl pretrain`."""

import sys

from graphssl.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["pretrain", *sys.argv[1:]]))
