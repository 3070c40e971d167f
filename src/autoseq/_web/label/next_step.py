"""The page's one piece of advice. No other part of the page tells the user what to do next."""

from dataclasses import dataclass
from typing import Literal

from autoseq._core.errors import counted
from autoseq._web.label.filler import Filler
from autoseq._web.label.quality import TOO_MANY_SKIPPED, Quality
from autoseq._web.label.sample import Sample
from autoseq._web.label.session import Session


@dataclass(frozen=True)
class NextStep:
    words: str
    # The button that does it, if it is not answering the row on the card.
    button: Literal["", "go-on-splitting", "review", "fill"] = ""


def next_step(session: Session, filler: Filler, quality: Quality, sample: Sample) -> NextStep:
    """The caller holds the session's lock."""
    labels, output = session.labels, filler.output
    if filler.state.status == "running":
        return NextStep("You can go on labelling while the table is filled.")
    if labels.to_split:
        return NextStep(f"Finish splitting “{labels.to_split[0].name}”.", "go-on-splitting")
    if session.wants_proposals and session.proposals.found:
        return NextStep("Choose among the proposed classes below the row, or name your own.")
    if len(labels.taught(session.table)) < 2:
        return NextStep("Label rows of at least two classes.")
    if output.problem:
        return NextStep(f"Mend {output.path.name} as the message below says, and save it.")
    if output.exists and (marked := len(output.to_review())):
        rows = counted(marked, "marked row")
        return NextStep(f"Review the {rows}, here or in the file. Then fill again.", "review")
    if output.staleness():
        return NextStep("Fill again, to bring the filled table up to date.", "fill")
    if quality == TOO_MANY_SKIPPED:
        return NextStep("To get a figure, answer the skipped rows. They are under “Your labels”.")
    if sample.following is not None and not (quality.score and session.is_settled):
        if output.exists and quality.score:
            return NextStep("The filled table is ready to use. More labels may still improve it.")
        return NextStep(
            "Keep labelling." if session.labels.known else "Start by labelling this row."
        )
    if output.exists:
        return NextStep("You are done. The filled table is ready to use.")
    if sample.following is None:
        return NextStep("No row is left to label. Fill in the table.", "fill")
    return NextStep("You can stop here: more labels would add little. Fill in the rest.", "fill")
