"""Run every benchmark, or the named ones, and print each figure beside its baseline."""

import argparse
import importlib
import json
import multiprocessing
import os
import pkgutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import benchmarks
from benchmarks.harness import Bench, Figure


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the doorsight command does
    options = _parser().parse_args()
    with tempfile.TemporaryDirectory() as cache:
        options.cache = options.cache or Path(cache)
        options.cache.mkdir(parents=True, exist_ok=True)
        failed = [name for name in options.names or _names() if not _run_apart(name, options)]
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


def report(name: str, options: argparse.Namespace) -> None:
    for figure in _figures(name, options):
        print(json.dumps({"benchmark": name, **asdict(figure)}) if options.json else _line(name, figure), flush=True)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", type=_known, help=f"any of: {', '.join(_names())}")
    parser.add_argument("--quick", action="store_true", help="use small inputs only")
    parser.add_argument("--models", default="auto", help="auto, builtin, neural, or a folder with a models.toml")
    parser.add_argument("--clip", action="append", type=Path, default=[], help="footage of your own; may be repeated")
    parser.add_argument("--cache", type=Path, help="a folder in which to keep inputs that are slow to make")
    parser.add_argument("--json", action="store_true", help="print one JSON object a figure")
    return parser


def _names() -> list[str]:
    """Found by reading, not importing, so that no benchmark's memory counts towards another's."""
    folder = Path(benchmarks.__path__[0])
    modules = (module.name for module in pkgutil.iter_modules([str(folder)]) if not module.ispkg)
    return [name for name in modules if "\ndef measure(" in (folder / f"{name}.py").read_text(encoding="utf-8")]


def _known(name: str) -> str:
    if name not in _names():
        raise argparse.ArgumentTypeError(f"there is no benchmark {name!r}; choose from {', '.join(_names())}")
    return name


def _run_apart(name: str, options: argparse.Namespace) -> bool:
    process = multiprocessing.get_context("fork").Process(target=report, args=(name, options))
    process.start()
    process.join()
    return process.exitcode == 0


def _figures(name: str, options: argparse.Namespace) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), options.cache, options.models, options.quick, tuple(options.clip))
        yield from importlib.import_module(f"benchmarks.{name}").measure(bench)


def _line(name: str, figure: Figure) -> str:
    line = f"{name:<10} {figure.name:<62} {_number(figure.value):>9} {figure.unit:<14}"
    if figure.baseline_value is not None:
        ratio = f" ({figure.baseline_value / figure.value:.2f}× this)" if figure.value else ""
        line += f" {figure.baseline}: {_number(figure.baseline_value)}{ratio}"
    return line.rstrip()


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


if __name__ == "__main__":
    main()
