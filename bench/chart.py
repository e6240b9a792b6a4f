"""Draws docs/speed.svg from the table under "Speed" in the README.

python3 bench/chart.py
"""

import re
from html import escape
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WIDTH, LABELS, LONGEST_BAR, TOP, ROW = 720, 330, 320, 34, 26
# The page's theme need not be the browser's, so the same colours must read on white and on black.
TEXT, OURS, RIVAL = "#737d89", "#2f81f7", "#8b949e"


def speed_table(readme: str) -> list[list[str]]:
    section = readme.partition("\n## Speed\n")[2].partition("\n## ")[0]
    return [[cell.strip() for cell in row.split("|")] for row in re.findall(r"^\|(.*\w.*)\|$", section, re.M)]


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def draw(table: list[list[str]]) -> str:
    (_, ours, rival, _), *rows = table
    title = f"The time that {ours} takes, as a share of the {rival.lower()}'s"
    height = TOP + ROW * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="system-ui, sans-serif" font-size="14" fill="{TEXT}">',
        f"<title>{escape(title)}</title>",
        text(LABELS, 18, f"{ours}'s time", f'fill="{OURS}" font-weight="600"'),
        text(LABELS + LONGEST_BAR, 18, f"{rival}'s time", 'text-anchor="end" font-weight="600"'),
        text(WIDTH - 4, 18, "Faster", f'fill="{OURS}" text-anchor="end" font-weight="600"'),
    ]
    for index, (workload, our_seconds, rival_seconds, ratio) in enumerate(rows):
        y = TOP + ROW * index
        share = float(our_seconds) / float(rival_seconds)
        bar = f'<rect x="{LABELS}" y="{y}" height="16"'
        parts += [
            text(LABELS - 10, y + 13, workload, 'text-anchor="end"'),
            f'{bar} width="{LONGEST_BAR}" fill="{RIVAL}" opacity="0.35"/>',
            f'{bar} width="{LONGEST_BAR * share:.1f}" fill="{OURS}"/>',
            text(WIDTH - 4, y + 13, f"{ratio}×", f'fill="{OURS}" text-anchor="end" font-weight="600"'),
        ]
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    chart = draw(speed_table((ROOT / "README.md").read_text(encoding="utf-8")))
    (ROOT / "docs" / "speed.svg").write_text(chart, encoding="utf-8")
