"""`hilad reproduce`: the paper's experiments, beside the published figures."""

from pathlib import Path
from typing import Annotated

import typer

from hilad.cli.grids import DataDir, progress_bar, workers
from hilad.cli.options import RUNNING, Scheduler, flag
from hilad.cli.output import say
from hilad.errors import SettingsError

SCOPE = "What to run"
VERDICTS = {True: "yes", False: "NO ", None: "?  "}


def reproduce(
    data: Annotated[
        list[str] | None,
        typer.Argument(metavar="DATA", help="Names of the paper's data sets. Default: all ten."),
    ] = None,
    *,
    quick: Annotated[
        bool,
        typer.Option("--quick", help="One seed, and no large data set.", rich_help_panel=SCOPE),
    ] = False,
    full: Annotated[
        bool,
        typer.Option("--full", help="Ten seeds of everything: hours.", rich_help_panel=SCOPE),
    ] = False,
    experiment: Annotated[
        list[str] | None,
        flag(
            "--experiment",
            "NAME",
            "Only batch, stream, drift, angles, diversity or rules. Repeats.",
            SCOPE,
        ),
    ] = None,
    method: Annotated[
        list[str] | None, flag("--method", "NAME", "Only this method's runs. Repeats.", SCOPE)
    ] = None,
    seeds: Annotated[int | None, flag("--seeds", "N", "At most this many seeds.", SCOPE)] = None,
    data_dir: DataDir = None,
    out: Annotated[
        Path, flag("--out", "DIR", "For the report, its CSV files and the saved runs.", RUNNING)
    ] = Path("hilad-reproduction"),
    jobs: Annotated[
        int | None, flag("--jobs", "N", "Runs at a time. Default: one for each core.", RUNNING)
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Run the paper's experiments, and report them beside the published figures.

    Run it again to resume. Example: hilad reproduce --quick
    """
    from hilad.compute import thread_count
    from hilad.evaluation.reproduction import plan, report, runner

    if quick and full:
        raise SettingsError("--quick and --full are at odds; give one of them")
    effort = plan.QUICK if quick else plan.FULL if full else plan.STANDARD
    cells = plan.plan(
        effort, datasets=data or (), experiments=experiment or (), methods=method or (), seeds=seeds
    )
    reproduction = runner.Reproduction(cells, out)
    pending = len(reproduction.pending)
    if pending < len(cells):
        say(f"Resuming: {len(cells) - pending:,} of {len(cells):,} runs are saved in {out}.")
    with (
        workers(thread_count() if jobs is None else jobs, scheduler) as executor,
        progress_bar(pending, "runs") as advance,
    ):
        reproduction.run(data_dir, executor, advance)
    sections = reproduction.sections()
    for section in sections:
        for claim, held, evidence in section.findings:
            say(f"{VERDICTS[held]}  {claim}", f"     {evidence}")
    say("", f"Wrote {report.write_report(out, sections, len(cells), effort.name)}")
