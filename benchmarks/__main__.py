"""Run the benchmarks: `python -m benchmarks [TOPIC...] [--only TEXT]`."""

import argparse
import importlib
import sys
from pathlib import Path

from benchmarks.harness import Bench

TOPICS = sorted(
    path.stem
    for path in Path(__file__).parent.glob("*.py")
    if "\ndef run(bench" in path.read_text(encoding="utf-8")
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("topics", nargs="*", help=f"any of {', '.join(TOPICS)}; all by default")
    parser.add_argument("--only", default="", help="run the measurements whose name has this text")
    arguments = parser.parse_args()
    bench = Bench(only=arguments.only)
    for topic in arguments.topics or TOPICS:
        print(f"\n## {topic}\n\n| What | Measured | Target | Detail |\n|---|---|---|---|")
        importlib.import_module(f"benchmarks.{topic}").run(bench)
    print(f"\n{len(bench.missed)} targets missed")
    return bool(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
