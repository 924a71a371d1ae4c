"""`python -m graphssl`."""

import sys

from graphssl.cli.main import main

sys.exit(main())
