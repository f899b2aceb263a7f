import io

import pytest
from matplotlib.figure import Figure

from linmc.theory import FiniteClass
from tests.theory.definitions import HEXAGON, grid


def drawn(hypotheses, **options):
    figure = Figure()
    ax = hypotheses.draw(ax=figure.subplots(), **options)
    figure.savefig(io.BytesIO(), format="svg")
    return ax


@pytest.mark.parametrize("method", ["optimal", "peeling"])
def test_as_many_lines_leave_a_row_as_its_out_degree(method):
    hypotheses = FiniteClass(["00", "01", "02", "22", "20"])
    orientation = hypotheses.orientation(method=method)
    ax = drawn(hypotheses, orientation=orientation)
    tails = [arrow.patchA for arrow in ax.patches]
    leaving = [tails.count(text.get_bbox_patch()) for text in ax.texts]
    assert leaving == orientation.out_degrees.tolist()


@pytest.mark.parametrize("rows", [[["$x$", r"$\nonsense$"]], [["[red]", "a"], ["b", "$"]]])
def test_labels_are_not_markup(rows):
    assert [text.get_text() for text in drawn(FiniteClass(rows)).texts] == list(map(" ".join, rows))


def test_refusals():
    with pytest.raises(ValueError, match="too large to draw"):
        drawn(FiniteClass(grid(3, 4)))
    with pytest.raises(ValueError, match="another class"):
        drawn(FiniteClass(HEXAGON), orientation=FiniteClass(["ab"]).orientation())
