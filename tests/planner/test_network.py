from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from blockfactory.planner.network import forward


@settings(max_examples=25)
@given(st.lists(st.integers(1, 70), min_size=2, max_size=4), st.integers(1, 40), st.integers(0, 99))
def test_it_is_an_elu_network_whose_rows_do_not_depend_on_the_batch(widths, rows, seed):
    random = np.random.default_rng(seed)
    layers = tuple(
        (random.standard_normal((a, b), np.float32) / a**0.5, random.standard_normal(b, np.float32))
        for a, b in pairwise(widths)
    )
    seen = expected = random.standard_normal((rows, widths[0]), np.float32)
    for matrix, bias in layers[:-1]:
        expected = expected @ matrix + bias
        expected = np.where(expected > 0, expected, np.exp(expected) - 1)
    together = forward(layers, seen)
    np.testing.assert_allclose(together, expected @ layers[-1][0] + layers[-1][1], atol=1e-4)
    assert np.array_equal(together, np.concatenate([forward(layers, row[None]) for row in seen]))
