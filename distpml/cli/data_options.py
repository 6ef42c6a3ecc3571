"""The flags that say what the data is, shared by the commands that read it."""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from distpml.errors import InputError

if TYPE_CHECKING:
    from distpml.data.dataset import Dataset

_ROLES = (
    "labels",
    "target",
    "task",
    "truth",
    "verified",
    "checked",
    "annotator",
    "id",
    "group",
    "ignore",
    "categories",
    "text",
    "dates",
    "lists",
    "images",
    "encoder",
    "tag_separator",
    "blank",
    "uncertain",
)
_REPEATABLE = ("ignore", "categories", "text", "dates", "lists", "images")
_SPLITS = ("test", "test_where", "order_by", "fold_column", "weight")
_PROTOCOLS = ("false_labels", "map_views", "drop_views")


def add_data_options(parser: argparse.ArgumentParser, required: bool = True) -> None:
    parser.usage = f"%(prog)s {'DATA…' if required else '[DATA…]'} [options]"  # in place of 15 lines of flags
    parser.add_argument(
        "data",
        nargs="+" if required else "*",
        metavar="DATA",
        help="files, a folder, NAME=FILE for a view, or demo:text, :labels, :views, :regression, :both",
    )
    add = parser.add_argument_group(
        "what the columns are",
        "COLS lists names, globs (tag_*) and ranges (first..last), with commas.\n"
        "Without a header, columns are 0, 1, … and the last is -1.\n"
        "In .mat and .npz files these flags name variables.",
    ).add_argument
    add(
        "--labels",
        metavar="COLS",
        help="candidate labels: 0/1 columns, or one column of tags (cat;dog)",
    )
    add("--target", metavar="COL", help="one class or number per row")
    add("--task", choices=["classification", "regression", "labels"], help="settles what the target is")
    add("--truth", metavar="COLS", help="true labels, for reporting alone")
    add("--verified", metavar="COL", help="marks rows whose labels are exact")
    add("--checked", action="append", metavar="FILE", help="a run's to_verify.csv, filled in; repeat it")
    add("--annotator", metavar="COL", help="who voted, where an id has a line per annotator")
    add("--view", action="append", default=[], metavar="NAME=COLS", help="one view; repeat it")
    add("--id", metavar="COL", help="row key: joins files, and is copied to outputs")
    add("--group", metavar="COL", help="rows with the same value share a fold")
    add("--ignore", action="append", metavar="COLS", help="columns to leave out")
    add(
        "--categories",
        action="append",
        metavar="COLS",
        help="columns whose values are codes, taken as written",
    )
    add("--text", action="append", metavar="COLS", help="columns to read as free text")
    add("--dates", action="append", metavar="COLS", help="columns to read as dates or times")
    add(
        "--lists",
        action="append",
        metavar="COLS",
        help="columns with several items in a cell, such as a cast",
    )
    add("--images", action="append", metavar="COLS", help="columns with the paths of images, from the table")
    add(
        "--encoder",
        action="append",
        metavar="MODEL",
        help="a pretrained model for texts or images: its name on the hub, or a folder; repeat it for both",
    )
    add_label_options(add)
    add_format_options(parser)
    add = parser.add_argument_group("benchmark protocols").add_argument
    add("--false-labels", type=float, metavar="N", help="add N false candidates per true label")
    add(
        "--map-views", type=_widths, metavar="60,90", help="add random Gaussian maps of the features as views"
    )
    add("--drop-views", type=float, metavar="SHARE", help="hide this share of the views; each row keeps one")


def add_label_options(add: Callable[..., Any]) -> None:
    add("--tag-separator", metavar="TEXT", help="what stands between tags")
    add("--blank", choices=["no", "unknown"], help="what an empty label cell says")
    add("--uncertain", choices=["yes", "no", "unknown"], help="what -1 says among labels of 0 and 1")


def add_split_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("your own splits and weights").add_argument
    add(
        "--test",
        action="append",
        metavar="FILE",
        help="rows to assess on and never train on; repeat it for views",
    )
    add("--test-where", action="append", metavar="COL=VALUE", help="the same for rows of the data; repeat it")
    add("--order-by", metavar="COL", help="a time: rows are tested only by fits on earlier ones")
    add("--fold-column", metavar="COL", help="each row's fold")
    add("--weight", metavar="COL", help="how much each row counts")


def add_format_options(parser: argparse.ArgumentParser, dates: bool = True) -> None:
    """The flags that new rows may need as well."""
    add = parser.add_argument_group(
        "how the file is laid out", "Needed only where it is ambiguous."
    ).add_argument
    add("--header", choices=["yes", "no"], help="whether the table starts with column names")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    if dates:
        add(
            "--date-order",
            choices=["dmy", "mdy", "ymd"],
            help="of day, month and year in dates like 01/02/03",
        )
    add("--encoding", metavar="NAME", help="of a text file, unless UTF-8, UTF-16 or Windows-1252")
    add("--missing", action="append", metavar="WORDS", help='further spellings of "missing", with commas')
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--features", metavar="VARS", help=".mat and .npz: the variable with the features, or one per view")
    add("--mask", metavar="VAR", help=".mat and .npz: the variable that marks missing views, or none")
    add("--orientation", choices=["rows", "columns"], help="which of the two are the examples")


def format_keywords(args: argparse.Namespace) -> dict[str, Any]:
    """The flags of ``add_format_options``, as fields of a ``Request``."""
    from distpml.tables.request import column_patterns

    return {
        "header": None if args.header is None else args.header == "yes",
        "features": column_patterns(args.features or None),
        "missing": column_patterns(",".join(args.missing)) if args.missing else (),
        **{
            name: getattr(args, name)
            for name in ("decimal", "date_order", "sheet", "mask", "orientation", "encoding")
        },
    }


def data_keywords(args: argparse.Namespace) -> dict[str, Any]:
    """All the flags of ``add_data_options``, as keywords of ``load_dataset``. The seed is not among them."""
    views: dict[str, str] = {}
    for view in args.view:
        name, _, columns = (part.strip() for part in view.partition("="))
        if not name or not columns:
            raise InputError(f"--view takes NAME=COLS, such as audio=mfcc_*, not {view!r}.")
        if name in views:
            raise InputError(f"--view {name} is given twice. List its columns once, with commas.")
        views[name] = columns
    keywords = {name: getattr(args, name) for name in (*_ROLES, *_PROTOCOLS)}
    keywords |= {name: ",".join(keywords[name]) for name in _REPEATABLE if keywords[name]}
    return keywords | format_keywords(args) | {"views": views}


def read_data(args: argparse.Namespace) -> "Dataset":
    from distpml.data.load import load_dataset

    return load_dataset(*args.data, **load_keywords(args), seed=args.seed)


def load_keywords(args: argparse.Namespace) -> dict[str, Any]:
    """Those of the data's flags and the splits' that were given."""
    keywords = data_keywords(args) | {name: getattr(args, name, None) for name in _SPLITS}
    return {name: value for name, value in keywords.items() if value not in (None, (), {})}


def _widths(text: str) -> list[int]:
    try:
        return [int(width) for width in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"list the widths of the new views, such as 60,90, not {text!r}"
        ) from None
