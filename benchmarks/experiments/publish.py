"""Renews the tables and images of docs/evidence/papers.md from finished comparisons.

python -m benchmarks.experiments.publish runs

The folder holds a comparison for each experiment file, under its name. printed.csv has the papers' means.
"""

import argparse
import csv
import re
import shutil
from dataclasses import replace
from pathlib import Path

from distpml.compare.store import read_results
from distpml.reporting.comparison_tables import score_table, tally
from distpml.reporting.markup import Table, as_markdown

HERE = Path(__file__).parent
DOCS = HERE.parents[1] / "docs"
AP, PAPER_AP = "average_precision", "average_precision_all_rows"
IMAGES = {
    "papers-ranks.png": f"wpml3cp-tables/ranks-{AP}.png",
    "papers-sensitivity.png": "wpml3cp-sensitivity/sensitivity.png",
    "papers-missing-views.png": "gorr-missing-views/drop_views-accuracy.png",
}
with (HERE / "printed.csv").open() as file:
    PRINTED = {(row["data"], row["false_labels"], row["metric"]): row for row in csv.DictReader(file)}


def level(line):
    return f"{line.levels['false_labels']:g}" if "false_labels" in line.levels else ""


def beside(cell, line, method, metric):
    printed = PRINTED.get((line.data, level(line), metric), {}).get(method)
    return type(cell)(f"{cell} ({printed})") if printed else cell


def compact(cell):
    return type(cell)(re.sub(r" ± \S+", "", cell).removeprefix("0"))


def one_level(comparison):
    """The sets as they come, or with one false label per true one."""
    return replace(comparison, lines=[line for line in comparison.lines if level(line) in ("", "1")])


def by_method(comparison, metric):
    """The command's own table at a single level, with the printed means in place of the deviations."""
    table, methods = score_table(comparison, metric), comparison.methods
    header, *rows = ([row[0], *row[1 + len(comparison.levels) :]] for row in (table.header, *table.rows))
    first = len(header) - len(methods)
    for row, line in zip(rows, comparison.lines, strict=False):  # the ranks come after the lines
        cells = zip(map(compact, row[first:]), methods, strict=True)
        row[first:] = [beside(cell, line, method, metric) for cell, method in cells]
    return replace(table, header=header, rows=rows)


def by_metric(comparison, columns):
    """``columns`` gives each title its method and metric."""

    def cell(line, method, metric):
        return beside(compact(f"{line.scores(method, metric).mean():.3f}"), line, method, metric)

    lines = one_level(comparison).lines
    rows = [[line.data, *(cell(line, *each) for each in columns.values())] for line in lines]
    return Table("", ["data", *columns], rows)


def without_ranks(comparison, metric=AP):
    table = by_method(one_level(comparison), metric)
    return replace(table, rows=table.rows[:-1], note="")


def rivals(comparison):
    table = without_ranks(comparison)
    wins = ("/".join(map(str, tally(comparison, rival, [AP], False))) for rival in comparison.methods[1:])
    return replace(table, rows=[*table.rows, ["wins/ties/losses", "", *wins]])


OWN = {
    "AP": ("wpml3cp", AP),
    "AP, all rows": ("wpml3cp", PAPER_AP),
    "Coverage ↓": ("wpml3cp", "coverage"),
    "Ranking loss ↓": ("wpml3cp", "ranking_loss"),
    "Macro F1": ("wpml3cp", "macro_f1"),
    "Micro F1": ("wpml3cp", "micro_f1"),
    "By true count": ("wpml3cp", "micro_f1_true_count"),
}
LOSSES = {
    "Wasserstein, all rows": ("wpml3cp", PAPER_AP),
    "Euclidean, all rows": ("euclidean", PAPER_AP),
}
TABLES = {
    "wpml3cp": ("wpml3cp-tables", lambda results: by_metric(results, OWN)),
    "rivals": ("wpml3cp-tables", rivals),
    "verified": ("wpml3cp-verified", without_ranks),
    "ablation": ("wpml3cp-ablation", lambda results: by_metric(results, LOSSES)),
    "accuracy": ("gorr-accuracy", lambda results: without_ranks(results, "accuracy")),
    "rmse": ("gorr-rmse", lambda results: without_ranks(results, "rmse")),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    runs, page = parser.parse_args().runs, DOCS / "evidence/papers.md"

    def renewed(block):
        experiment, make = TABLES[block[1]]
        if not (runs / experiment / "results.json").exists():
            print(f"{experiment} has not been run, so the table {block[1]!r} stays as it is.")
            return block[0]
        _, _, grid = as_markdown(make(read_results(runs / experiment))).partition("\n\n")  # without its title
        return f"<!-- table {block[1]} -->\n{grid}\n<!-- end -->"

    text = page.read_text(encoding="utf-8")
    page.write_text(re.sub(r"(?s)<!-- table (\w+) -->.*?<!-- end -->", renewed, text), encoding="utf-8")
    for name, source in IMAGES.items():
        if (runs / source).exists():
            shutil.copyfile(runs / source, DOCS / "images" / name)


if __name__ == "__main__":
    main()
