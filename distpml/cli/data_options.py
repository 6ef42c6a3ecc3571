"""The flags that say what the data is, shared by the commands that read it."""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from distpml.cli.groups import Group, add_groups, flag, switch, with_commas
from distpml.errors import InputError

if TYPE_CHECKING:
    from distpml.data.dataset import Dataset

_ROLES = (
    "labels",
    "target",
    "duration",
    "event",
    "horizon",
    "task",
    "truth",
    "verified",
    "checked",
    "rename",
    "annotator",
    "id",
    "group",
    "ignore",
    "keep",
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
_REPEATABLE = ("ignore", "keep", "categories", "text", "dates", "lists", "images")
_SPLITS = ("subgroup", "test", "test_where", "known_groups", "order_by", "fold_column", "weight")
_PROTOCOLS = ("false_labels", "map_views", "drop_views")
_widths = with_commas(int, "list the widths of the new views, such as 60,90")

DATA = flag(
    "DATA",
    "one file or several, a folder, an s3:// or gs:// address, or NAME=FILE for a view. To try it out: "
    "demo:text, demo:labels, demo:views, demo:regression or demo:both",
    nargs="+",
)


def _rows_or_all(text: str) -> int | str:
    if text.lower() == "all":
        return "all"
    if not (digits := text.replace(",", "").replace("_", "")).isdecimal() or not int(digits):
        raise argparse.ArgumentTypeError(f"give a number of rows, or all, not {text!r}")
    return int(digits)


SAMPLE = flag(
    "N",
    "of a large CSV or Parquet table, hold only so many random rows for the trials; the model then learns "
    "from all rows in blocks. `all` holds them all (default: by the table's size, the memory and --time)",
    type=_rows_or_all,
)


def _time(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"give one number, such as 2.5, and repeat the flag for more, not {text!r}"
        ) from None


HORIZON = flag(
    "T",
    "a time, in the duration's unit, at which risks are given and judged; repeat it",
    type=_time,
    action="append",
)
SUBGROUP = flag(
    "COL", "also give the score for each value of this column, with its interval; repeat it", action="append"
)
_LABEL_CELLS = {
    "--tag-separator": flag("TEXT", "what stands between the labels in a cell (default: detected)"),
    "--blank": flag(
        None,
        "what an empty label cell means: no label, or a row that is still to be labelled "
        '(default: unknown if the file writes "no" out, and else no)',
        choices=["no", "unknown"],
    ),
    "--uncertain": flag(None, "what -1 means among labels of 0 and 1", choices=["yes", "no", "unknown"]),
}
ANSWERS = Group(
    "labels and targets",
    {
        "--labels": flag(
            "COLS",
            "predict labels, of which some given ones may be wrong: one column that lists them (cat;dog), "
            "or several 0/1 columns (tag_*)",
        ),
        "--target": flag("COL", "predict one class or number per row"),
        "--duration": flag("COL", "predict the time to an event: how long each row was followed"),
        "--event": flag(
            "COL[=VALUE]",
            "whether that time ended in the event; VALUE names the event where the column is not 0/1 or "
            "yes/no",
        ),
        "--horizon": HORIZON,
        "--task": flag(
            None,
            "whether the target is a class or a number (default: guessed from its values). With labels, "
            "classification means that exactly one of a row's labels is true",
            choices=["classification", "regression", "labels"],
        ),
        "--checked": flag(
            "FILE",
            "an earlier run's checked.csv, or its to_verify.csv with your answers. It labels unlabelled "
            "rows, and teaches which labels are wrong; repeat it for each round",
            action="append",
        ),
        "--rename": flag(
            "FILE",
            "two columns, with old and new names: renames or merges labels and classes, in the data and in "
            "every --checked file",
        ),
        "--verified": flag(
            "COL", "a yes-or-no column that marks the rows whose labels are known to be right"
        ),
        "--truth": flag("COLS", "the true labels or classes, to assess the model by; never trained on"),
        "--annotator": flag(
            "COL", "who gave the answer, where an id has a line per annotator; their votes are combined"
        ),
        **_LABEL_CELLS,
    },
)
COLUMNS = Group(
    "the other columns",
    {
        "--id": flag("COL", "the column that names each row; it joins files, and is copied to the outputs"),
        "--view": flag(
            "NAME=COLS",
            "columns that a row has or lacks together, such as one assay (blood=b_*); repeat it",
            action="append",
            default=[],
        ),
        "--group": flag("COL", "never split rows that have the same value, such as a patient or a hospital"),
        "--ignore": flag("COLS", "columns or views to leave out", action="append"),
        "--keep": flag(
            "COLS",
            "columns to use as features though they would be held back: one that seems to give the answer "
            "away, or is named like an id",
            action="append",
        ),
        "--categories": flag(
            "COLS",
            "columns of codes, taken exactly as written, even if they look like numbers",
            action="append",
        ),
        "--text": flag("COLS", "columns to read as free text", action="append"),
        "--dates": flag("COLS", "columns to read as dates or times", action="append"),
        "--lists": flag("COLS", "columns with several items in a cell, such as a cast", action="append"),
        "--images": flag(
            "COLS",
            "columns with the paths of images, from the table's folder; needs --encoder",
            action="append",
        ),
        "--encoder": flag(
            "MODEL",
            "a pretrained model that embeds texts or images: its name on the Hugging Face hub, or a folder; "
            "give one of each at most. Needs the extra `encoders`",
            action="append",
        ),
    },
    "Every column without a role is a feature, and its kind is detected.\n"
    "COLS lists names, globs (tag_*) and ranges (first..last), with commas.\n"
    "Without a header, columns are 0, 1, … and the last is -1.\n"
    "In .mat and .npz files, COL and COLS name variables.",
)
SPLITS = Group(
    "splits and weights",
    {
        "--test": flag(
            "FILE",
            "your test set, to assess the model on and never to train on: its rows, or with --id a list of "
            "their ids; repeat it for views",
            action="append",
        ),
        "--test-where": flag(
            "COL=VALUE",
            "take these rows of DATA as the test set, such as site=Bonn; repeat it for more values",
            action="append",
        ),
        "--known-groups": switch(
            "also score new rows of subjects that the model is trained on, such as their later visits"
        )
        | {"default": None},
        "--order-by": flag("COL", "a date or time: test only on rows that are later than those trained on"),
        "--fold-column": flag(
            "COL", "your own folds: each row's fold. A row with an empty cell, -1 or train is only trained on"
        ),
        "--weight": flag("COL", "how much each row counts in the scores, and in the fits that take weights"),
    },
)
LAYOUT = Group(
    "how the file is laid out",
    {
        "--header": flag(None, "whether the table starts with column names", choices=["yes", "no"]),
        "--decimal": flag("MARK", "the decimal mark: . or ,", choices=[".", ","]),
        "--date-order": flag(
            None, "the order of day, month and year in dates like 01/02/03", choices=["dmy", "mdy", "ymd"]
        ),
        "--encoding": flag("NAME", "a text file's encoding, unless it is UTF-8, UTF-16 or Windows-1252"),
        "--missing": flag("WORDS", 'further spellings of "missing", such as 999,n.d.', action="append"),
        "--sheet": flag("NAME", "the sheet of a workbook (default: the first that has the named columns)"),
        "--orientation": flag(
            None, "whether each example is a row or, as in omics data, a column", choices=["rows", "columns"]
        ),
        "--features": flag("VARS", ".mat and .npz: the variable with the features, or one per view"),
        "--mask": flag("VAR", ".mat and .npz: the variable that marks missing views, or none"),
    },
    "Needed only where it is ambiguous.",
)
BENCHMARKING = Group(
    "benchmarking",
    {
        "--false-labels": flag(
            "N", "add N random false labels per true one, and keep the clean labels as the truth", type=float
        ),
        "--map-views": flag(
            "60,90", "add views of these widths, which are random Gaussian maps of the features", type=_widths
        ),
        "--drop-views": flag(
            "SHARE", "hide this share of the views at random; each row keeps one", type=float
        ),
    },
    "These alter the data on purpose, as the papers' experiments do.",
)


def add_data_options(parser: argparse.ArgumentParser, required: bool = True, splits: bool = False) -> None:
    parser.usage = f"%(prog)s {'DATA…' if required else '[DATA…]'} [options]"  # in place of 15 lines of flags
    parser.add_argument("data", metavar="DATA", nargs="+" if required else "*", help=DATA["help"])
    add_groups(parser, ANSWERS, COLUMNS, *[SPLITS] * splits, LAYOUT, BENCHMARKING)


def add_label_options(add: Callable[..., Any]) -> None:
    for name, settings in _LABEL_CELLS.items():
        add(name, **settings)


def add_format_options(parser: argparse.ArgumentParser, dates: bool = True) -> None:
    """The flags that new rows may need as well."""
    flags = {name: settings for name, settings in LAYOUT.flags.items() if dates or name != "--date-order"}
    add_groups(parser, Group(LAYOUT.title, flags, LAYOUT.note))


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
