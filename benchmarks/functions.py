"""Time the public functions beside their peers: python benchmarks/functions.py [TEXT]

Each topic is a module of this folder, whose ``cases()`` builds its data one case at a time.
"""

import argparse
import importlib
from collections.abc import Iterable, Iterator

from timing import Case, table

TOPICS = ["machines", "default_paths", "analysis", "commands", "deep"]


def cases(topics: Iterable[str] = TOPICS) -> Iterator[Case]:
    """Yield the cases of each topic in turn."""
    for topic in topics:
        yield from importlib.import_module(topic).cases()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", nargs="?", default="", help="only jobs whose label has this text")
    parser.add_argument("--topic", choices=TOPICS, action="append", help="only this topic's jobs")
    parser.add_argument("--cpu-time", action="store_true", help="in place of the wall clock")
    options = parser.parse_args()
    wanted = options.text.lower()
    chosen = (case for case in cases(options.topic or TOPICS) if wanted in case.label.lower())
    for line in table(chosen, options.cpu_time):
        print(line, flush=True)


if __name__ == "__main__":
    main()
