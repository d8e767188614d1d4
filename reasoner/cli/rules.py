"""validate and discover."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from ..files import write_text
from .common import Json, Options, Rules, Seed, app, show, show_json, with_options
from .progress import working
from .workbench import Html

Jobs = Annotated[int, typer.Option(metavar="N", help="The processes to work in, or -1 for one on each core.")]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="The scheduler of a Dask cluster that you trust.")
]


@app.command(context_settings={"ignore_unknown_options": True})  # a formula may start with a minus
@with_options
def validate(
    options: Options,
    proposals: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FORMULA-OR-FILE]...", help="By default, the shipped rules."),
    ] = None,
    world: Annotated[
        str | None, typer.Option("--in", metavar="WORLD", help="Try them in this world.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the first counterexample's world.")
    ] = None,
    add: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Append the rules that pass to this file.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The name under which to add a formula.")] = None,
    html: Html = None,
    jobs: Jobs = 1,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Prove rules, or refute them with a tiny world. Exits with status 1 unless all pass."""
    from ..api.rules import validate_all
    from ..explain import pictures
    from ..language.append import append_rule
    from ..language.rulebook import book_of

    if unknown := [given for given in proposals or [] if given.startswith("--") and "(" not in given]:
        raise InputError(f"There is no option {unknown[0]}.")
    if add and (world or not proposals):
        raise InputError(
            "--add takes proposed rules that hold in every world, so it needs some, and no --in."
        )
    known = book_of([path for path in options.rules or [] if path != add])
    found = []
    with working("Validating") as update:
        within = options.open(world, update) if world else None
        book = within.rules if within else known.read(add) if add and add.exists() else known
        for report in validate_all(
            proposals or [], within=within, rules=book, seed=options.seed, jobs=jobs, cluster=cluster
        ):
            found.append(report)
            update(f"Validating: {len(found)} done")
    told = list(map(str, found))
    if add:
        for position, report in enumerate(found):
            if report.passed:
                added = append_rule(add, report.rule, known, name)
                told[position] += f"\n  Added to {add} as {added}." if added else f"\n  {add} has it already."
    if save and (first := next((report.counterexample for report in found if report.counterexample), None)):
        write_text(save, json.dumps(first.to_file()) + "\n")
        told.append(f"Saved the world to {save}. Use it with --gamma {first.gamma}.")
    if html:
        write_text(html, pictures.pages.page("validation", reports=found))
    show_json([report.to_json() for report in found]) if as_json else show("\n\n".join(told))
    raise typer.Exit(0 if all(report.passed for report in found) else 1)


@app.command()
def discover(
    primitive: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="One to use; repeatable. By default, Table 1's five."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write them as a new rule file.")] = None,
    seed: Seed = 0,
    rules: Rules = None,
    jobs: Jobs = 1,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Find true rules from nothing, the tightest first."""
    from ..api.rules import discover
    from ..validation.discover import TABLE_1, rule_file

    if out and out.exists():
        raise InputError(f"{out} exists, and may hold rules of your own. Choose another name, or delete it.")
    with working("Solving the bank of worlds") as update:
        found = discover(
            primitive or TABLE_1,
            rules=rules or (),
            seed=seed,
            jobs=jobs,
            cluster=cluster,
            progress=lambda done, rounds, kept: update(
                f"Round {done + 1} of {rounds}: {kept} rules so far", done / rounds
            ),
        )
    if out:
        write_text(out, rule_file(found))
    show_json(list(map(asdict, found))) if as_json else show(rule_file(found).rstrip())
