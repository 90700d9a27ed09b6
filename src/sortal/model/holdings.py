"""What a model holds of its training data."""

from sortal.features.joined import JoinedView
from sortal.features.terms.view import TermView
from sortal.features.view import View
from sortal.model.pipeline import Pipeline
from sortal.results.inspection import Holdings
from sortal.scorers.text_scores import TextScoresView


def holdings_of(pipeline: Pipeline) -> Holdings:
    views = [part for member in pipeline.members for part in parts_of(member.view)]
    hidden = [one.vocabulary.hidden for view in views if isinstance(view, TermView) for one in view.features.blocks]
    rows = [member.scorer.stored_rows for member in pipeline.members]
    rows += [0 if pipeline.familiarity is None else pipeline.familiarity.stored_rows]
    return Holdings(
        readable_terms=sum(int((~mask).sum()) for mask in hidden),
        hashed_terms=sum(int(mask.sum()) for mask in hidden),
        categories=sum(len(known.common) + len(known.rare) for known in pipeline.categories.values()),
        training_rows=max(rows),
        row_labels=0 if pipeline.known_rows is None else pipeline.known_rows.stored_rows,
        row_hashes=len(pipeline.trained_on),
        gives_rows_away=any([*rows, pipeline.known_rows, *(one.scorer.gives_rows_away for one in pipeline.members)]),
        rare_values_hidden=pipeline.private,
    )


def parts_of(view: View) -> list[View]:
    if isinstance(view, TextScoresView):
        return parts_of(view.text)
    return list(view.parts) if isinstance(view, JoinedView) else [view]
