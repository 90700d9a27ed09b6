"""Each view's converter."""

import numpy as np

from sortal.errors import InputError
from sortal.exporting.encoders import embedding_matrix
from sortal.exporting.inputs import Inputs
from sortal.exporting.matrices import Blocks, Cells
from sortal.exporting.refusals import refusal
from sortal.exporting.scorers import scores_of
from sortal.exporting.tables import scaled_matrix, table_matrix
from sortal.exporting.terms import terms_matrix
from sortal.features.embeddings import EmbeddingView
from sortal.features.joined import JoinedView
from sortal.features.tables.view import SparseMatrixView, TableView
from sortal.features.terms.view import TermView
from sortal.features.view import View
from sortal.scorers.text_scores import TextScoresView


def matrix_of(view: View, inputs: Inputs) -> Blocks:
    match view:
        case TermView():
            for name in (name for name, value in vars(view.features.tokeniser).items() if value):
                raise refusal(f"the setting {name}", "Train it without that setting")
            return terms_matrix(view, inputs.text(view.columns))
        case TableView():
            return table_matrix(view, inputs)
        case SparseMatrixView():
            return scaled_matrix(view, inputs)
        case EmbeddingView():
            return embedding_matrix(view, inputs)
        case JoinedView():
            parts = [matrix_of(part, inputs) for part in view.parts]
            return Blocks(tuple(block for part in parts for block in part.parts), parts[0].known_shares)
        case TextScoresView():
            scores, kept = scores_of(view.scorer, matrix_of(view.text, inputs)), view.width - view.table.width
            return Blocks(
                (*table_matrix(view.table, inputs).parts, Cells(scores.part(0, kept, 1).to(np.float32), kept))
            )
    raise InputError(f"The view {view.name} has no form in ONNX.")
