"""Stated limits: input beyond one is refused before any long work starts."""

from pointproc.utils.errors import InputError

MAX_SIMULATED_EVENTS = 100_000_000
MAX_WEIGHTS = 50_000_000  # entries of a Hawkes model's influence, over all its components
MAX_FORECAST_CELLS = 200_000_000  # samples x bins x types


def refuse_above(amount: float, limit: float, what: str, advice: str = "") -> None:
    """Raise InputError if `amount` of `what` (a plural noun, such as "bins") is past `limit`."""
    if amount > limit:
        raise InputError(f"{amount:,.0f} {what} are more than the limit of {limit:,.0f}. {advice}".strip())
