"""`hilad evaluate`: known labels play the analyst."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from hilad.cli.grids import DataDir, progress_bar, workers
from hilad.cli.options import (
    RUNNING,
    Given,
    Scheduler,
    find_own_learners,
    flag,
    gathered,
    with_reading,
)
from hilad.cli.output import print_json, print_table, say
from hilad.errors import SettingsError

OUT = Path("hilad-results")


def _option(kind: Any, name: str, metavar: str, help: str, panel: str = "Protocol") -> Any:
    return Annotated[kind | None, flag(name, metavar, help, panel)]


_with_terms = gathered(
    "terms",
    batch=_option(int, "--batch", "B", "Rows asked between updates. Default: 1."),
    query=_option(str, "--query", "STRATEGY", "top (default), top-random, euclidean or diverse."),
    flip=_option(float, "--flip", "SHARE", "The share of answers that are wrong, such as 0.05."),
    per_window=_option(int, "--per-window", "Q", "Queries per window. Default: 20.", "Streams"),
    drift=_option(
        str,
        "--drift",
        "POLICY",
        "The trees to replace: kl (default), fixed, none or kl-released.",
        "Streams",
    ),
)


@with_reading
@_with_terms
def evaluate(
    data: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="DATA",
            help="Files, names of the paper's data sets, or `paper` for all ten. "
            "Default: a synthetic demo table.",
        ),
    ] = None,
    *,
    label: Annotated[str, flag("--label", "COLUMN", "A file's ground truth.", "Data")] = "label",
    anomaly: Annotated[
        str | None,
        flag("--anomaly", "VALUE", "The label of an anomaly, if not anomaly, 1 or true.", "Data"),
    ] = None,
    incident: Annotated[
        str | None,
        flag("--incident", "COLUMN", "Answer by episode, and count these incidents.", "Data"),
    ] = None,
    entity: Annotated[
        list[str] | None,
        flag("--entity", "COLUMN", "Names a card, machine or series. Repeats.", "Data"),
    ] = None,
    time: Annotated[str | None, flag("--time", "COLUMN", "When a row happened.", "Data")] = None,
    no_context: Annotated[
        bool, typer.Option("--no-context", help="Judge each row alone.", rich_help_panel="Data")
    ] = False,
    scores: Annotated[
        Path | None,
        flag("--scores", "FILE", "Learn from other detectors' scores, one a column.", "Data"),
    ] = None,
    downsample: Annotated[
        float | None,
        flag("--downsample", "SHARE", "Drop anomalies until they are this share of rows.", "Data"),
    ] = None,
    data_dir: DataDir = None,
    method: Annotated[
        list[str] | None,
        flag(
            "--method",
            "NAME",
            "bayes (default), hilad, online, unsupervised, or your own module:Class. Repeats.",
            "Protocol",
        ),
    ] = None,
    ensemble: Annotated[
        str | None,
        flag(
            "--ensemble",
            "NAME",
            "For hilad and unsupervised: iforest (default), hstrees, rsforest or loda.",
            "Protocol",
        ),
    ] = None,
    budget: Annotated[
        str | None,
        flag(
            "--budget",
            "N",
            "A number of queries, or `paper`. Default: 300, but the paper's on its streams.",
            "Protocol",
        ),
    ] = None,
    seeds: Annotated[
        int | None, flag("--seeds", "N", "Runs of each method. Default: 1.", "Protocol")
    ] = None,
    stream: Annotated[
        bool,
        typer.Option("--stream", help="Take the rows window by window.", rich_help_panel="Streams"),
    ] = False,
    window: Annotated[
        int | None,
        flag("--window", "K", "Rows per window. Default: the paper's, or 1024.", "Streams"),
    ] = None,
    terms: Given,
    out: Annotated[
        Path | None,
        flag("--out", "DIR", f"For curves and scores. Default: {OUT}; none with --json.", RUNNING),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one object per run.", rich_help_panel=RUNNING)
    ] = False,
    jobs: Annotated[int, flag("--jobs", "N", "Runs at a time, in processes.", RUNNING)] = 1,
    scheduler: Scheduler = None,
    reading: Given,
) -> None:
    """Measure how soon methods find the anomalies, with known labels as the analyst.

    Example: hilad evaluate claims.csv --label fraud --method bayes --method hilad --seeds 10
    """
    from hilad.evaluation import comparison, outputs, summary
    from hilad.table import ReadOptions

    find_own_learners(*method or ())
    stream = stream or window is not None
    if not stream and terms.keys() & {"per_window", "drift"}:
        raise SettingsError("--per-window and --drift are for streams; add --stream")
    showcase = not (data or method or scores or ensemble)
    out = out or (None if as_json else OUT)
    with redirect_stdout(sys.stderr):  # a user's learner may print
        wanted = comparison.Comparison(
            methods=comparison.DEMO_METHODS if showcase else method or (),
            seeds=(comparison.DEMO_SEEDS if showcase else 1) if seeds is None else seeds,
            budget=_budget(budget),
            ensemble=ensemble,
            precomputed=scores is not None,
            stream=stream,
            window=window,
            terms=terms | {"entity": entity, "time": time, "context": not no_context},
        )
        datasets = comparison.Sources(
            label=label,
            anomaly=anomaly,
            reading=ReadOptions(**reading),
            scores=scores,
            downsample=downsample,
            data_dir=data_dir,
            incident=incident,
        ).load(data or ())
        plan = [(each, protocol) for each in datasets for protocol in wanted.protocols(each)]
        if out:
            outputs.make_folder(out)
        queries = sum(protocol.budget for _, protocol in plan)
        with workers(jobs, scheduler) as executor, progress_bar(queries, "queries") as advance:
            runs = comparison.run_all(plan, executor, advance, scores=out is not None)
    if not as_json:
        if not (data or scores):
            say("The demo table is synthetic: insurance claims, with planted frauds.", "")
        header, rows = summary.summary_table(summary.summarise(runs))
        print_table(header, rows, right=header[2:])
        found = f"@N: percent of all {runs[0].unit} found in N queries."
        say("", f"{found} area: percent of the ideal curve's.")
        if wanted.seeds > 1:
            say(f"Means of {wanted.seeds} seeds, with their 95% confidence intervals.")
    written = outputs.write_outputs(out, datasets, runs) if out else []
    if as_json:
        print_json([run.to_dict() for run in runs])
    else:
        say(f"Wrote to {out}: {', '.join(written)}")


def _budget(text: str | None) -> int | Literal["paper"] | None:
    if text is None:
        return None
    if text == "paper":
        return "paper"
    try:
        return int(text)
    except ValueError:
        raise SettingsError(
            f"the budget is a count of queries, such as 300, or `paper`; not {text!r}"
        ) from None
