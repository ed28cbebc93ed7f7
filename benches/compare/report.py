"""The results as Markdown tables and as a chart."""

from collections.abc import Iterable, Sequence
from html import escape

#: For each engine, its value in each column. Lower is better.
Results = dict[str, dict[str, float]]

OURS = "Patterdale"


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]) + "\n"


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}"


def comparison(results: Results) -> str:
    columns = list(results[OURS])
    rows = [
        [name, *(number(values[column]) if column in values else "" for column in columns)]
        for name, values in results.items()
    ]
    peers = [values for name, values in results.items() if not name.startswith(OURS)]
    for name, ours in results.items():
        # A row with gaps, such as that of the first pass, has no peers that were timed alike.
        if peers and name.startswith(OURS) and len(ours) == len(columns):
            ratios = (min(values[column] for values in peers) / ours[column] for column in columns)
            rows.append([f"**Best peer ÷ {name}**", *(f"**{ratio:.2f}**" for ratio in ratios)])
    return markdown(["Engine", *columns], rows)


def chart(results: Results, panels: dict[str, str]) -> str:
    """One panel of horizontal bars for each column in `panels`, under the title given there."""
    labels, width, row = 130, 180, 22
    size = f'width="{labels + width * len(panels)}" height="{40 + row * len(results)}"'
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">']
    parts.append(f'<rect {size} fill="white"/>')
    for line, name in enumerate(results):
        parts.append(f'<text x="{labels - 8}" y="{47 + row * line}" text-anchor="end">{escape(name)}</text>')
    for panel, (column, title) in enumerate(panels.items()):
        left, longest = labels + width * panel, max(values[column] for values in results.values())
        parts.append(f'<text x="{left}" y="20" font-weight="bold">{escape(title)}</text>')
        for line, (name, values) in enumerate(results.items()):
            bar, top = (width - 55) * values[column] / longest, 35 + row * line
            colour = "#1b6ca8" if name == OURS else "#b5bcc4"
            parts.append(f'<rect x="{left}" y="{top}" width="{bar:.1f}" height="16" fill="{colour}"/>')
            parts.append(f'<text x="{left + bar + 4:.1f}" y="{top + 12}">{number(values[column])}</text>')
    return "\n".join([*parts, "</svg>\n"])
