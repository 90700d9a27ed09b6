import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import expit, softmax

from sortal.decisions.shortlist import HeldOut, Shortlist
from sortal.decisions.stacking import Stack
from sortal.targets.kinds import plain_kind


def stack(scores, truth, multi_label=False):
    return Stack(
        [HeldOut(Shortlist.of(own, truth.shape[1]), csr_array(truth), plain_kind(multi_label)) for own in scores]
    )


@pytest.mark.parametrize("multi_label", [False, True])
def test_the_weights_behind_the_labels_are_found_and_useless_members_dropped(multi_label):
    random = np.random.default_rng(0)
    first, second, noise = random.normal(size=(3, 4000, 5))
    logits = 2 * first + 0.7 * second + np.arange(5) / 3
    if multi_label:
        truth = random.random(logits.shape) < expit(logits - 2)
    else:
        truth = random.multinomial(1, softmax(logits, axis=1)).astype(bool)
    members = [10 * first + 3, noise, second, -second + noise / 10]
    weights = stack(members, truth, multi_label).weights(np.ones(4000, bool))
    assert weights == pytest.approx([0.2, 0, 0.7, 0], rel=0.08)


def test_only_the_rows_in_the_mask_count():
    random, rows = np.random.default_rng(0), np.arange(600) < 300
    scores = random.normal(size=(2, 600, 3))
    truth = np.eye(3, dtype=bool)[np.where(rows, *scores.argmax(axis=2))]
    assert [np.flatnonzero(stack(scores, truth).weights(mask)).tolist() for mask in (rows, ~rows)] == [[0], [1]]
