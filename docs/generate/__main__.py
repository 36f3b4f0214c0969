"""python -m docs.generate [PAGE…] writes those pages, or all. `make docs` runs it."""

import sys

from docs.generate import NAMES, path_of, text_of

for name in sys.argv[1:] or NAMES:
    path_of(name).write_text(text_of(name), encoding="utf-8")
