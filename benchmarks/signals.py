"""`doorsight signals` on long logs, against the csv module alone splitting the same rows."""

import csv
import json
import random
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

import openpyxl

from benchmarks.harness import Bench, Figure, command_cost, python_cost

HEADER = ("Date/Time", "Card Number", "Name", "Door", "Event")
WORDINGS = ("Access granted",) * 17 + ("Invalid Badge", "Door Forced Open", "Access permitted - token only")
SPLIT_ONLY = "import csv, sys; sum(1 for _ in csv.reader(open(sys.argv[1])))"
Row = tuple[datetime, str, str, str, str]


def measure(bench: Bench) -> Iterator[Figure]:
    count = 50_000 if bench.quick else 1_000_000
    writers: dict[str, Callable[[Path, Iterator[Row]], None]] = {
        "plain.csv": _write_plain,
        "us-utf16.tsv": _write_american,
        "log.jsonl": _write_json_lines,
        "log.xlsx": _write_workbook,
    }
    for name, write in writers.items():
        if not (path := bench.cache / f"signals-{count}-{name}").exists():
            write(path, _rows(count))
        cost = command_cost("signals", path, "--timezone", "America/New_York")
        floor_s = python_cost("-c", SPLIT_ONLY, bench.cache / f"signals-{count}-plain.csv").cpu_s
        yield Figure(f"signals, {count:,} rows, {name}", cost.cpu_s, "CPU s", "csv.reader on plain.csv", floor_s)
        yield Figure(f"signals, {count:,} rows, {name}, memory", cost.peak_mb, "MB")


def _rows(count: int) -> Iterator[Row]:
    """Half a year of 5,000 cards at 50 doors."""
    generator, start = random.Random(0), datetime.fromisoformat("2026-04-13")
    for index in range(count):
        card, at = generator.randrange(5000), start + timedelta(seconds=index * 15 + generator.randrange(15))
        yield at, f"{card:010}", f"Holder {card}", f"Door {generator.randrange(50)}", generator.choice(WORDINGS)


def _write_plain(path: Path, rows: Iterator[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerow(HEADER)
        csv.writer(file).writerows(rows)


def _write_american(path: Path, rows: Iterator[Row]) -> None:
    with path.open("w", encoding="utf-16", newline="") as file:
        writer = csv.writer(file, delimiter="\t")
        writer.writerows([["Access report"], [], ["Date", "Time", *HEADER[1:]]])
        writer.writerows((f"{at:%m/%d/%Y}", f"{at:%I:%M:%S %p}", *rest) for at, *rest in rows)


def _write_json_lines(path: Path, rows: Iterator[Row]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(dict(zip(HEADER, row, strict=True)), default=str) + "\n" for row in rows)


def _write_workbook(path: Path, rows: Iterator[Row]) -> None:
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    sheet.append(HEADER)
    for row in rows:
        sheet.append(row)
    workbook.save(path)
