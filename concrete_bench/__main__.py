import sys

from concrete_bench.cli import main

sys.exit(main())
