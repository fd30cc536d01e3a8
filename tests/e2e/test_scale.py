# SPDX-License-Identifier: GPL-2.0-or-later
"""Ten times as many things take at most twelve times the instructions."""

import pytest

from skerry.bench import scale

pytestmark = pytest.mark.own_cores(reason="the counts are those of the default board")


@pytest.mark.thorough
@pytest.mark.parametrize("growth", scale.GROWTHS, ids=lambda growth: growth.case)
def test_cost_grows_in_proportion(build_dir, growth):
    assert scale.tenfold(build_dir / "tests/bench", growth) <= growth.most
