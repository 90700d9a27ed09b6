import pytest

from sortal.errors import ConvergenceWarning
from sortal.runners.progress import Progress


def test_a_notice_is_a_warning_of_its_kind():
    with pytest.warns(ConvergenceWarning, match="too slow"):
        Progress().notice("too slow", ConvergenceWarning)
