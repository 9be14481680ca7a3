import numpy as np
import pytest

from twigcut import losses


@pytest.mark.parametrize(("spacing", "reach"), [((1, 1), 2), ((3, 1), 2)])
def test_the_discs_of_a_line_reach_twice_its_depth_and_one(spacing, reach):
    """Radii of 3 and 7 hold the rows that lie nearer than that."""
    truth = np.zeros((21, 40), bool)
    truth[10] = True

    def cost_of_a_stray_row(distance):
        guess = truth.copy()
        guess[10 + distance] = True
        return losses.Skeleton()(truth, guess, spacing=spacing)

    assert cost_of_a_stray_row(reach) > 1.5 * cost_of_a_stray_row(reach + 1)
    assert cost_of_a_stray_row(reach + 1) == pytest.approx(cost_of_a_stray_row(10))
