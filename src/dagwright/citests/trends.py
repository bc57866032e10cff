"""Whether a variable's noise spread, or its slopes, drift with a dose or a time."""

from dagwright.citests.domain_gaussian import likelihood_ratio
from dagwright.citests.domain_moments import combined
from dagwright.numerics.dependence import SINGULAR
from dagwright.numerics.orthonormal import admit, dot, project_out
from dagwright.numerics.tails import log_chi2_tail
from dagwright.runtime.jit import Array, step

_SPARE_ROWS = 8


@step
def log_p_trends(values: Array, used: int, start: Array) -> float:
    """`values[:used]` are a constant, the given numbers, the dose and the variable.

    Their rows are sorted into strata that begin at `start`. They are overwritten, as are
    `used - 3` more of `values`.
    """
    given = used - 3
    spreads = fitted = slopes = slope_freedom = 0.0
    for stratum in range(len(start) - 1):
        first, n = start[stratum], start[stratum + 1] - start[stratum]
        if n < 2 * used + _SPARE_ROWS:
            continue
        # This stratum's rows move to the front, which earlier strata no longer need.
        dose, noise, count = values[len(values) - 2, :n], values[len(values) - 1, :n], 0
        for row in range(n):
            dose[row], noise[row] = values[given + 1, first + row], values[given + 2, first + row]
        for k in range(given + 1):
            for row in range(n):
                values[count, row] = values[k + 1, first + row]
            causes, count = count, admit(values, count, n)
        before, linear = project_out(values, count, noise), count
        if count == causes or not before > SINGULAR:
            continue
        dose_spread = project_out(values, 0, dose)
        for k in range(causes):
            for row in range(n):
                values[count, row] = values[k, row] * dose[row]
            count = admit(values, count, n)
        after = max(project_out(values, count, noise), SINGULAR)
        slopes += likelihood_ratio(before / after, n - 1.0 - count, float(count - linear))
        slope_freedom += count - linear
        for row in range(n):
            noise[row] = abs(noise[row])
        spread = max(project_out(values, 0, noise), SINGULAR)
        spreads += (n - 1) * (dot(noise, dose) / n) ** 2 / (spread * dose_spread)
        fitted += 1
    log_p = log_chi2_tail(spreads, fitted)
    return combined(log_p, log_chi2_tail(slopes, slope_freedom), 0.5) if slope_freedom else log_p
