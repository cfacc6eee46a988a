"""Where the bundled program starts."""

import multiprocessing
import sys

from eartrack.cli.main import main

if __name__ == "__main__":
    multiprocessing.freeze_support()
    sys.exit(main())
