"""List the methods, their tasks and their search spaces."""

import argparse
from typing import TYPE_CHECKING, Any

from distpml.cli.data_options import add_data_options, read_data

if TYPE_CHECKING:
    from distpml.data.dataset import Dataset
    from distpml.methods.method import Method

_EXAMPLES = """With DATA, it says which methods suit that data.

examples:
  distpml methods
  distpml methods demo:views"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    add_data_options(parser, required=False)
    parser.set_defaults(seed=0)


def run(args: argparse.Namespace) -> None:
    print(_for_data(read_data(args)) if args.data else _with_spaces())


def _with_spaces() -> str:
    from distpml.methods.catalog import METHODS
    from distpml.search.spaces import shipped_space

    entries = []
    for method in METHODS.values():
        ranges = shipped_space(method.name).section("search", "")
        lines = [f"    {name}: {_describe(entry)}" for name, entry in ranges.items()]
        entries.append("\n".join([f"{method.name}  ({_needs(method)})", f"  {method.summary}", *lines]))
    return "\n\n".join(entries)


def _needs(method: "Method") -> str:
    notes = [
        ", ".join(method.estimators),
        "needs several views" * method.needs_views,
        "needs checked rows" * method.needs_verified,
        "searched only if named" * (not method.by_default),
        "searched on very many labels"
        if method.sparse_labels
        else "searched on text" * bool(method.text_cost),
    ]
    return "; ".join(filter(None, notes))


def _describe(entry: dict[str, Any]) -> str:
    if "choices" in entry:
        values = ", ".join(map(str, entry["choices"]))
    else:
        values = f"{entry['low']:g} to {entry['high']:g}{' (log scale)' * entry.get('log', False)}"
    return values + "".join(f", when {name} is {value}" for name, value in entry.get("when", {}).items())


def _for_data(dataset: "Dataset") -> str:
    from distpml.methods.catalog import METHODS
    from distpml.reporting.terminal import table
    from distpml.search.spaces import cost, is_default, line_up, objection

    too_costly = line_up(dataset, (), (), None).too_costly
    rows = []
    for method in METHODS.values():
        if not objection(method, dataset):
            default = (
                "too costly" if method.name in too_costly else "yes" if is_default(method, dataset) else "no"
            )
            rows.append((method.name, default, f"{cost(method, dataset):.2f}", method.summary))
    return table(("method", "by default", "seconds a fit, roughly", "what it is"), rows)
