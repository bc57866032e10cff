"""Warnings about data that a method can read, but perhaps should not."""

import warnings


class DataTypeWarning(UserWarning):
    """A column may be read as the wrong type."""


class SampleSizeWarning(UserWarning):
    """There are few rows for this many columns."""


class IdentifiabilityWarning(UserWarning):
    """The directions in a result rest on something that the data do not show."""


class StationarityWarning(UserWarning):
    """A time series has a trend or a season."""


class AutocorrelationWarning(UserWarning):
    """A method for independent rows was given rows that depend on the ones before."""


class RefitWarning(UserWarning):
    """A method failed on some resamples."""


_said: set[str] = set()


def warn_once(message: str, category: type[Warning]) -> None:
    """Warn, unless this process has already given this very message."""
    if message not in _said:
        _said.add(message)
        warnings.warn(message, category, stacklevel=2)
