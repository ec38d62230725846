import threading

import pytest

from unitless.files import one_ahead


def test_a_head_start_is_made_while_the_first_item_is_in_use():
    made, enough = [], threading.Event()

    def items():
        for k in range(100):
            made.append(k)
            if k == 5:
                enough.set()
            yield k

    ahead = one_ahead(items(), lambda first: 5)
    assert next(ahead) == 0 and enough.wait(60)
    assert [next(ahead) for _ in range(3)] == [1, 2, 3]
    ahead.close()
    assert made == [0, 1, 2, 3, 4, 5]


def test_an_error_waits_for_its_turn():
    ahead = one_ahead((6 // k for k in (3, 2, 0, 1)), lambda first: 9)
    assert [next(ahead), next(ahead)] == [2, 3]
    with pytest.raises(ZeroDivisionError):
        next(ahead)
