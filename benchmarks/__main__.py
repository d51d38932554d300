"""Run benchmarks: python -m benchmarks [TOPIC...] [--data-dir DIR]"""

import argparse
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Bench
from hilad.compute import thread_count

TOPICS = sorted(
    path.stem
    for path in Path(__file__).parent.glob("[a-z]*.py")
    if "\ndef run(" in path.read_text()
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(TOPICS))
parser.add_argument("--data-dir", type=Path, help="a folder with the public data sets")
arguments = parser.parse_args()
if unknown := set(arguments.topics) - set(TOPICS):
    parser.error(f"unknown topic {unknown.pop()!r}; choose from {', '.join(TOPICS)}")

bench = Bench(arguments.data_dir)
for topic in arguments.topics or TOPICS:
    print(f"\n{topic}, on {thread_count()} threads", flush=True)
    import_module(f"benchmarks.{topic}").run(bench)
