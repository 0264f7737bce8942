#!/usr/bin/env python3
"""Measures again what docs/results.md reports.

    scripts/results.py speed gcc    runs those measurements, which can take an hour each and need a quiet machine
    scripts/results.py              runs none

A measurement is a line `<!-- NAME -->` in the page, followed by a command. Its whole output is kept in
docs/results/NAME.md. Either way, the page's tables and its chart are then made anew from those files.
To use a dynamis that is already built, set DYNAMIS to its absolute path.
"""

import html
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE, ROWS = ROOT / "docs/results.md", ROOT / "docs/results"
MEASUREMENT = re.compile(r"^<!-- ([a-z-]+) -->\n\n((?:    .*\n)+)(?:\n?\|.*\n)*", re.MULTILINE)
DYNAMIS = 'dynamis() { ${DYNAMIS:-cargo run --quiet --release --locked --} "$@"; }\n'
TRAIN = "[ -d target/held-out ] || dynamis train -o target/weights.tsv --held-out target/held-out\n"

Table = list[list[str]]


def tables_of(name: str) -> list[Table]:
    blocks = (ROWS / f"{name}.md").read_text().strip().split("\n\n")
    rows = [[[cell.strip() for cell in line.strip("|").split("|")] for line in block.splitlines()] for block in blocks]
    return [[table[0], *table[2:]] for table in rows]


def summary(table: Table) -> Table:
    """The table without the rows of single programs."""
    if "Program" not in table[0]:
        return table
    column = table[0].index("Program")
    return [table[0], *[row for row in table[1:] if row[column].endswith("mean")]]


def markdown(table: Table) -> str:
    lines = ["| " + " | ".join(row) + " |\n" for row in table]
    return "".join([lines[0], "|---" * len(table[0]) + "|\n", *lines[1:]])


def with_tables(measurement: re.Match[str]) -> str:
    name, command = measurement.groups()
    tables = [summary(table) for table in tables_of(name)]
    # Only the measurements of the call graph are about the analyzer's own table.
    shown = [it for it in tables if len(it) > 1 and ("Executed functions" not in it[0] or "graph" in name)]
    return "\n".join([f"<!-- {name} -->\n\n{command}", *map(markdown, shown)])


def chart(points: list[tuple[str, float, float]]) -> str:
    """Each point is a variant, with its change in text and in time."""
    left, right = min(it[1] for it in points) // 5 * 5, max(it[1] for it in points) // 5 * 5 + 10
    low, high = min(it[2] for it in points) // 2 * 2, max(it[2] for it in points) // 2 * 2 + 2

    def at(text: float, time: float) -> tuple[int, int]:
        return round(70 + 540 * (text - left) / (right - left)), round(20 + 320 * (high - time) / (high - low))

    def label(x: int, y: int, words: str, anchor: str) -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{html.escape(words)}</text>'

    parts = ['<rect width="640" height="400" fill="white"/>']
    for text in range(int(left), int(right) + 1, 5):
        x, _ = at(text, 0)
        parts += [f'<path d="M{x} 20V340" stroke="#ddd"/>', label(x, 358, f"{text:+d} %", "middle")]
    for time in range(int(low), int(high) + 1, 2):
        _, y = at(0, time)
        parts += [f'<path d="M70 {y}H610" stroke="#ddd"/>', label(62, y + 4, f"{time:+d} %", "end")]
    labelled: list[tuple[int, int]] = []
    for name, text_change, time_change in points:
        x, y = at(text_change, time_change)
        is_crowded = any(abs(x - other[0]) < 90 and abs(y - other[1]) < 12 for other in labelled)
        labelled.append((x, y))
        caption = label(x - 9, y + 4, name, "end") if is_crowded else label(x + 9, y + 4, name, "start")
        colour = "#777" if name.startswith(("O", "pgo")) else "#06c"
        parts += [f'<circle cx="{x}" cy="{y}" r="5" fill="{colour}"/>', caption]
    parts.append(label(340, 386, "Across: text size against -O2. Up: time against -O2.", "middle"))
    start = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 400" font-family="sans-serif" font-size="13">'
    return "\n".join([start, *parts, "</svg>\n"])


def speed_points() -> list[tuple[str, float, float]]:
    rows = [dict(zip(table[0], row)) for table in tables_of("speed") for row in table[1:]]
    means = [row for row in rows if row["Program"] == "mean" and not row["Variant"].startswith("A/A")]
    return [(it["Variant"], float(it["Text"].rstrip("%") or 0), float(it["Time"].rstrip("%") or 0)) for it in means]


def main() -> None:
    page = PAGE.read_text()
    commands = dict(MEASUREMENT.findall(page))
    for name in sys.argv[1:]:
        if name not in commands:
            sys.exit(f"results: there is no measurement {name}. There are: {', '.join(commands)}")
        script = DYNAMIS + (TRAIN if "held-out" in commands[name] else "") + commands[name]
        run = subprocess.run(["bash", "-euo", "pipefail", "-c", script], cwd=ROOT, stdout=subprocess.PIPE, check=True)
        (ROWS / f"{name}.md").write_bytes(run.stdout)
    PAGE.write_text(MEASUREMENT.sub(with_tables, page))
    (ROWS / "speed.svg").write_text(chart(speed_points()))


if __name__ == "__main__":
    main()
