"""Finding the inputs that are better put on a logarithmic scale."""

import numpy as np

_LEAST_DECADES = 2.0


def columns_spanning_decades(inputs: np.ndarray) -> list[int]:
    """Return the positive columns that span two decades or more, with most rows near the low end.

    A column that is spread evenly from almost zero also spans decades, and is left out. Such a
    column is recognised by its median, which lies nearer to the middle of its range on a linear
    scale than on a logarithmic one.
    """
    columns = []
    for column, values in enumerate(inputs.T):
        low, median, high = np.quantile(values, [0, 0.5, 1])
        if low > 0 and np.log10(high / low) >= _LEAST_DECADES:
            linear_place = (median - low) / (high - low)
            log_place = np.log(median / low) / np.log(high / low)
            if abs(log_place - 0.5) < abs(linear_place - 0.5):
                columns.append(column)
    return columns
