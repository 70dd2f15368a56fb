"""`python -m jupyter_agent`, which is `jupyter agent`."""

import sys

from ._cli import main

if __name__ == "__main__":
    sys.exit(main())
