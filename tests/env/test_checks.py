import math
import subprocess
import sys

import numpy as np
import pytest

from checkers_env.support.checks import real_number, whole_number


@pytest.mark.parametrize("value", [True, "1", None, math.nan, math.inf, -1, 10**400, 1j])
def test_what_is_no_finite_number_in_range_is_refused(value):
    with pytest.raises(ValueError, match="rate must be a number of 0 or more, not "):
        real_number("rate", value, 0)


def test_the_ends_of_a_range():
    assert [real_number("rate", each, 0, 1) for each in (0, np.float32(0.5), 1)] == [0, 0.5, 1]
    assert whole_number("count", 10**30, 1) == 10**30
    with pytest.raises(ValueError, match="seconds must be a number above 0 and at most 1,000"):
        real_number("seconds", 0, 0, 1000, above=True)


def test_the_checks_load_no_numba():
    code = "import sys; from checkers_env.support import checks, files; "
    code += "sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
