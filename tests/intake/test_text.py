import sys
import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from turntrack.intake import text

MARKS = "\u0f73\u0f71\u0301\u0323\u0344\uff9e\u3099\u05b0"


@given(st.lists(st.text(MARKS, min_size=30, max_size=60) | st.text("aéかᄀ\u1161ﬁ ！" + MARKS, max_size=4), max_size=5))
def test_sorting_long_runs_of_marks_first_changes_nothing(pieces):
    assert text.nfkc("".join(pieces)) == unicodedata.normalize("NFKC", "".join(pieces))


def test_no_long_run_of_marks_is_left_for_python_to_sort():
    characters = map(chr, range(sys.maxunicode + 1))
    marks = "".join(c for c in characters if unicodedata.combining(unicodedata.normalize("NFKD", c)[0]))
    assert text._LONG_RUN_OF_MARKS.fullmatch(marks)
