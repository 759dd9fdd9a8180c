"""Runs the chosen cases and prints a Markdown table for each suite."""

import argparse
import compileall
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

import fmeasure
from benchmarks import harness

HEADER = "| work | fmeasure | peers, fastest first | ratio | target | result |\n|---|--:|---|--:|---|---|"


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 0.9995e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def table_row(result: harness.Result) -> str:
    case = result.case
    ours = duration(result.seconds) + ("" if result.peak_mb is None else f", {result.peak_mb:,.1f} MB")
    peers = [f"{name} {duration(result.peers[name])}" for name in sorted(result.peers, key=result.peers.get)]
    targets = [
        case.target and result.peers and f"{case.target:.3g}x",
        case.max_seconds and duration(case.max_seconds),
        case.max_mb and f"{case.max_mb:,g} MB",
    ]
    faults = [f"DIFFERS from {name}" for name in result.differing] + [f"MISS: {m}" for m in result.misses]
    ratio = "" if result.ratio is None else f"{result.ratio:,.{0 if result.ratio >= 100 else 2}f}x"
    cells = (
        case.name,
        ours,
        ", ".join(peers),
        ratio,
        ", ".join(filter(None, targets)),
        "; ".join(faults) or "ok",
    )
    return f"| {' | '.join(cells)} |"


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=harness.__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("words", nargs="*", help="suites, and words that a case's name must hold")
    parser.add_argument("--list", action="store_true", help="print the names of the cases")
    parser.add_argument("--ours", action="store_true", help="leave out all peers")
    parser.add_argument("--skip", action="append", default=[], metavar="PEER", help="leave out a peer")
    options = parser.parse_intermixed_args()
    # Installing compiles a package, as it has the peers. A checkout under PYTHONDONTWRITEBYTECODE never is.
    compileall.compile_dir(Path(fmeasure.__file__).parent, quiet=1)
    modules = [found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)])]
    words = [word.lower() for word in options.words if word not in modules]
    matched = differs = False
    for name in [name for name in modules if name in options.words] or modules:
        suite = getattr(import_module(f"benchmarks.{name}"), "cases", list)
        chosen = [case for case in suite() if all(word in case.name.lower() for word in words)]
        if chosen:
            matched = True
            print(f"\n## {name}\n" + ("" if options.list else f"\n{HEADER}"))
        for case in chosen:
            if options.list:
                print(case.name)
                continue
            result = harness.measure(case, lambda peer: not options.ours and peer not in options.skip)
            differs |= bool(result.differing)
            print(table_row(result), flush=True)
    if not matched:
        parser.error("no case has such a name; --list shows them")
    return int(differs)


if __name__ == "__main__":
    sys.exit(main())
