"""The gate's report, printed for a person."""

from workbench.analysis.verdicts import MOST_NAMED, Criterion, Gap, GateReport, Reason, grouped, some_of
from workbench.cli.output import heading, paragraph, print_table, say, status, styled
from workbench.text import counted, one_line

MOST_CRITERIA = 12


def print_gate(report: GateReport, whole_matrix: bool) -> None:
    """The verdict is the last line, where the end of a CI log shows it."""
    title = f"{report.session} (scripted)" if report.scripted else report.session
    if comparison := report.comparison:
        title += f" against {comparison.baseline.label} · {'' if comparison.comparable else 'not '}comparable"
    say(styled(title, bold=True))
    if comparison and comparison.difference:
        paragraph(comparison.conclusion)
    if report.matrix:
        _print_matrix(report.matrix, len(report.matrix) if whole_matrix else MOST_CRITERIA)
        _print_gaps(report.gaps, len(report.gaps) if whole_matrix else MOST_CRITERIA)
    if report.notes:
        heading("Notes")
    for group in grouped(report.notes):
        about = some_of([": ".join(filter(None, (note.place, note.detail))) for note in group])
        paragraph(f"{group[0].title}{f': {about}' if about else ''}".rstrip(".") + ".", "· ")
    for group in grouped(report.reasons):
        _print_reasons(group)
    if report.variation:
        say()
        paragraph(report.variation.message, colour="yellow")
        for line in ("", *report.variation.policy.splitlines()):
            say(line and f"    {line}")
    say()
    say(status(report.verdict), styled(f" · release {report.release}", bold=True), " · scripted" * report.scripted)


def _print_reasons(group: list[Reason]) -> None:
    say()
    say(status(group[0].verdict), f": {group[0].title}", f" ({len(group):,})" * (len(group) > 1))
    for reason in group[:MOST_NAMED]:
        if about := ": ".join(filter(None, (reason.place, reason.detail))):
            paragraph(about, "  · ")
    if len(group) > MOST_NAMED:
        say(f"  ... and {len(group) - MOST_NAMED:,} more. --json has them all.")
    paragraph(group[0].next, "  → ", "cyan")


def _print_matrix(matrix: list[Criterion], most: int) -> None:
    say()
    rows = (
        [
            one_line(f"{each.oracle}: {each.name}", 40) + ("" if each.required else " (soft)"),
            each.layer,
            each.source,
            f"{counted(len(each.cases), 'case')}, {one_line(' '.join(each.reads), 20)}",
            each.freshness,
            styled(f"{status(each.result)} {each.results['passed']:,}/{each.planned:,}", status(each.result).colour),
        ]
        for each in matrix[:most]
    )
    print_table(["criterion", "layer", "source", "scope", "freshness", "result"], rows)
    if len(matrix) > most:
        say(f"... and {counted(len(matrix) - most, 'criterion', 'criteria')} that did no worse. --matrix shows all.")


def _print_gaps(gaps: list[Gap], most: int) -> None:
    lines = [f"the {gap.what} layer: {gap.why}" for gap in gaps if not gap.oracle]
    places: dict[str, list[str]] = {}
    for gap in gaps:
        if gap.kind == "waived":
            lines.append(f"{gap.oracle}: {gap.what} is waived: {gap.why}")
        elif gap.oracle:
            places.setdefault(gap.what, []).append(gap.oracle)
    lines += [f"{place}, in {some_of(oracles)}" for place, oracles in places.items()]
    if lines:
        heading("Not covered")
    for line in lines[:most]:
        paragraph(line, "· ")
    if len(lines) > most:
        say(f"... and {len(lines) - most:,} more. --matrix shows all.")
