import sys

from tracefs.cli import main

sys.exit(main())
