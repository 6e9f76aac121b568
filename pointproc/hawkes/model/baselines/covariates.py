"""A background whose logarithm is linear in covariates."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pointproc.events.clock import Clock
from pointproc.events.labels import Labels
from pointproc.events.outline import Outline
from pointproc.hawkes.model.baselines.base import CONSTANT, Anchor, Baseline, Pick, Rows, Windows, repeated
from pointproc.hawkes.model.baselines.covariate_table import Cells, CovariateTable, Frame, clock_of
from pointproc.hawkes.model.baselines.learned import FACTOR, Learned
from pointproc.hawkes.model.baselines.pieces import InPieces, shifted
from pointproc.hawkes.model.parameters import Bounds, Parameter, Signed, TimeScales, Value, Values
from pointproc.utils import checks
from pointproc.utils.checks import Codes, Floats, Ints
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError

EFFECTS = "covariate_effects"
LARGEST_LOG_RATIO = 40.0  # between the levels at a covariate's least and greatest value: the bound of a search
LARGEST_LOG_LEVEL = 300.0  # beyond it, sums of rates overflow
COLLINEAR = 1e-10  # the share of a covariate's variance that the ones before it must leave unexplained
TRACK, SHIFT, REST = 0, 1, 2  # the places in an anchor


@dataclass(frozen=True)
class Effects(Signed):
    """A search moves each effect by standard deviations of its covariate, so that no unit matters."""

    deviations: tuple[float, ...] = ()
    ranges: tuple[float, ...] = ()

    def bounds(self, scales: TimeScales) -> Bounds:
        largest = LARGEST_LOG_RATIO / np.array(self.ranges)
        return -largest, largest

    def to_search(self, value: Floats) -> Floats:
        return np.asarray(value * np.array(self.deviations))

    def from_search(self, coordinate: Floats) -> Floats:
        return np.asarray(coordinate / np.array(self.deviations))

    def stretch(self, value: Floats) -> Floats:
        return np.asarray(1 / np.array(self.deviations))


@saved_as("UsualCovariates", values="values", shares="shares")
@dataclass(frozen=True, eq=False)
class Usual:
    """The `values[row, covariate]` of a fit's windows, and the share of the watched time that each row had."""

    values: Floats
    shares: Floats

    @classmethod
    def of(cls, table: CovariateTable, outline: Outline) -> Self:
        """A covariate whose effect these windows could not tell from the baseline, or from the others', is refused."""
        table.require_start(outline)
        exposure = table.exposure(outline)
        if not exposure.any():
            raise InputError("No time was watched, so there is nothing to fit: give window=(start, end).")
        usual = cls(table.values[exposure > 0], exposure[exposure > 0] / exposure.sum())
        if (is_constant := np.ptp(usual.values, axis=0) == 0).any():
            raise InputError(
                f"The covariate {table.names[is_constant.argmax()]!r} never changes within the windows, so its effect "
                "cannot be told from the baseline. Leave it out."
            )
        unexplained = np.zeros(len(table.names))
        diagonal = np.diagonal(np.asarray(np.linalg.qr(usual.scores * np.sqrt(usual.shares)[:, None], mode="r")))
        unexplained[: len(diagonal)] = diagonal**2
        if (is_implied := unexplained < COLLINEAR).any():
            raise InputError(
                f"The covariate {table.names[is_implied.argmax()]!r} follows from the ones before it, so their effects "
                "cannot be told apart. Leave it out."
            )
        return usual

    @property
    def scores(self) -> Floats:
        """The values in standard deviations from their means."""
        return (self.values - self.means) / self.deviations

    @cached_property
    def means(self) -> Floats:
        return self.shares @ self.values

    @cached_property
    def deviations(self) -> Floats:
        return np.sqrt(self.shares @ np.square(self.values - self.means))

    def tilted(self, effects: Floats) -> tuple[Floats, Floats]:
        """For effects [covariate, type]: the log of the mean level, and the covariates' means among the immigrants."""
        logs = (self.values - self.means) @ effects
        weights = self.shares[:, None] * np.exp(logs - logs.max(axis=0))
        totals = weights.sum(axis=0)
        return logs.max(axis=0) + np.log(totals), (self.values - self.means).T @ (weights / totals)


@saved_as("Covariates", table="table", covariate_effects="effects", rest="rest", usual="usual", type_labels="types")
@dataclass(frozen=True, eq=False)
class Covariates(Baseline):
    """Another baseline, the `rest`, times `exp(effects . covariates)`. `Hawkes.fit(events, covariates=)` makes one.

    After a fit that factor has a mean of 1 over the training windows, so the model's rates are mean rates. With given
    effects they are the rates where all covariates are 0.

    Parameters
    ----------
    table : data frame
        With the columns time, optionally sequence, and the covariates, which hold from that time on.
    covariate_effects : dict, optional
        By covariate: a number, or one for each type. A fit learns them if None.
    rest : Baseline
        Constant, `Piecewise`, `Periodic` or `Learned`.

    Examples
    --------
    >>> from pointproc import Hawkes
    >>> form = Covariates({"time": [0, 10], "rain": [0, 1]}, {"rain": np.log(3)})
    >>> Hawkes.from_params(2.0, 0.0, 1.0, baseline_form=form).background([5, 15]).ravel()
    array([2., 6.])

    References
    ----------
    S. Meyer, J. Elias and M. Höhle (2012). A space-time conditional intensity model for invasive meningococcal disease
    occurrence. Biometrics 68(2), 607-616.
    """

    table: Any = field(repr=False)
    covariate_effects: Any = None  # once prepared, [covariate, type or 1] laid flat
    rest: Baseline = CONSTANT
    usual: Usual | None = field(default=None, repr=False)
    type_labels: Labels | None = field(default=None, repr=False)
    precision: float = field(default=0.0, repr=False)  # of a fit's prior on each effect per standard deviation

    @property
    def names(self) -> tuple[str, ...]:
        """Of the covariates."""
        return tuple(self.table.names)

    @property
    def effects(self) -> Floats:
        """[covariate, type], with one column if the types share them."""
        return np.reshape(self.covariate_effects, (len(self.names), -1))

    def by_name(self, figures: Floats) -> dict[str, Value]:
        """A figure for each effect, such as the end of its interval: by covariate, one or one for each type."""
        rows = np.reshape(figures, self.effects.shape)
        return {name: row if len(row) > 1 else row.item() for name, row in zip(self.names, rows, strict=True)}

    # The parameters are the effects and those of the rest.

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:  # type: ignore[override]
        deviations = ranges = np.ones(len(self.names))
        if self.usual is not None:
            deviations, ranges = self.usual.deviations, np.ptp(self.usual.values, axis=0)
        scales = (tuple(each.repeat(self.effects.shape[1]).tolist()) for each in (deviations, ranges))
        return Effects(EFFECTS, *scales), *self.rest.parameters

    @property
    def values(self) -> Values:
        return {EFFECTS: self.covariate_effects} | self.rest.values

    @property
    def prior_slopes(self) -> Values:
        if not self.precision or self.usual is None:
            return {}
        return {EFFECTS: -self.precision * (self.effects * self.usual.deviations[:, None] ** 2).ravel()}

    @property
    def unlisted(self) -> list[str]:
        return self.rest.unlisted

    def with_values(self, values: Mapping[str, Value]) -> Self:
        effects, rest = values.get(EFFECTS, self.covariate_effects), self.rest.with_values(values)
        if effects is self.covariate_effects and rest is self.rest:
            return self
        return replace(self, covariate_effects=effects, rest=rest)

    def kept(self) -> list[str]:
        are_given = self.covariate_effects is not None and self.usual is None
        return [EFFECTS, *self.rest.kept()] if are_given else self.rest.kept()

    def without_values(self) -> Self:
        return replace(self, covariate_effects=None, rest=self.rest.without_values())

    @property
    def n_pieces(self) -> int:
        return self.rest.n_pieces

    @property
    def title(self) -> str:
        covariates = f"{len(self.names)} covariates" if len(self.names) > 1 else "a covariate"
        return f"{self.rest.title or 'baseline'} with {covariates}"

    def label_of(self, position: int) -> str:
        covariate, kind = divmod(position, self.effects.shape[1])
        if self.effects.shape[1] == 1:
            return str(self.names[covariate])
        return f"{self.names[covariate]}, {kind if self.type_labels is None else self.type_labels[kind]}"

    def prepared(self, outline: Outline | None) -> Self:
        rest = self.rest
        if not (rest.is_constant or isinstance(rest, InPieces | Learned)):
            raise InputError(f"Hawkes does not support covariates with the {rest.title}.")
        table, effects, usual = self.table, self.covariate_effects, self.usual
        if not isinstance(table, CovariateTable):
            if not (isinstance(effects, Mapping) and effects) and not (effects is None and outline is not None):
                raise InputError("Covariates needs its effects as a dict, by the names of the covariates.")
            clock = clock_of(table) if outline is None else outline.clock
            table = CovariateTable.read(table, clock, names=tuple(effects or ()))
        if isinstance(effects, Mapping):
            effects = np.ravel(np.broadcast_arrays(*(checks.finite(EFFECTS, each) for each in effects.values())))
        if outline is not None:
            table = table.on_clock(outline.clock)
            if effects is None:
                effects, usual = np.zeros(len(table.names)), Usual.of(table, outline)
        if isinstance(rest, Learned) and len(effects) > len(table.names):
            raise InputError('Hawkes does not support covariates_by="type" with a learned background.')
        return replace(self, table=table, covariate_effects=effects, rest=rest.prepared(outline), usual=usual)

    def fits(self, n_types: int) -> bool:
        if not (isinstance(self.table, CovariateTable) and self.table.is_sound() and self.rest.fits(n_types)):
            return False
        return np.shape(self.covariate_effects) in {(len(self.names),), (len(self.names) * n_types,)}

    def table_with(self, frame: Frame, clock: Clock) -> CovariateTable:
        """With further values, whose times are on this clock. They take over from their first time on."""
        table: CovariateTable = self.table
        return table.followed_by(CovariateTable.read(frame, clock, table.clock, self.names))

    # An anchor is the sequence's track, the shift onto the table's clock, and the anchor of the rest.

    def _joined(self, tracks: Ints | int, clock: Clock, of_rest: Floats) -> Floats:
        shift = clock.relative_to(self.table.clock)[1]
        return np.column_stack([np.broadcast_to(tracks, len(of_rest)), np.full(len(of_rest), shift), of_rest])

    def anchors(self, outline: Outline) -> Floats:
        return self._joined(self.table.tracks_of(outline), outline.clock, self.rest.anchors(outline))

    def new_anchor(self, clock: Clock) -> Floats:
        return np.asarray(self._joined(self.table.new_track, clock, repeated(self.rest.new_anchor(clock), 1))[0])

    def simulated_sequences(self, n_sequences: int, clock: Clock) -> tuple[Floats, Labels | None]:
        labels = self.table.labels
        if labels is None:
            return super().simulated_sequences(n_sequences, clock)
        if n_sequences != len(labels):
            raise InputError(
                f"The covariates are those of {len(labels):,} sequences, so give n_sequences={len(labels)}; or give "
                "covariates= without a column 'sequence'."
            )
        return self._joined(np.arange(n_sequences), clock, repeated(self.rest.new_anchor(clock), n_sequences)), labels

    def _of_rest(self, anchors: Floats) -> Floats:
        return anchors[:, REST] if anchors.shape[1] == REST + 1 else anchors[:, REST:]

    def level_precision(self, rates: Floats, sequence: Windows) -> float:
        return self.rest.level_precision(rates, sequence._replace(anchors=self._of_rest(sequence.anchors)))

    # The factor that the covariates give.

    @cached_property
    def _all_tracks(self) -> CovariateTable:
        table: CovariateTable = self.table
        return table.with_usual_track(self._centre) if table.new_track else table

    @property
    def _centre(self) -> Floats:
        return np.zeros(len(self.names)) if self.usual is None else self.usual.means

    @cached_property
    def _tilt(self) -> tuple[Floats | float, Floats | float]:
        return (0.0, 0.0) if self.usual is None else self.usual.tilted(self.effects)

    @cached_property
    def factors(self) -> Floats:
        """[row, type or 1]"""
        logs = (self._all_tracks.values - self._centre) @ self.effects - self._tilt[0]
        return np.asarray(np.exp(np.minimum(logs, LARGEST_LOG_LEVEL)))

    def _rows_at(self, times: Floats, anchors: Floats) -> Ints:
        return self._all_tracks.rows_at(anchors[:, TRACK].astype(np.int64), shifted(times, anchors[:, SHIFT]))

    def _factors_of(self, rows: Ints, types: Codes) -> Floats:
        return np.asarray(self.factors[rows, types if self.factors.shape[1] > 1 else 0])

    def cells(self, windows: Windows) -> tuple[Cells, Windows]:
        """The windows cut where a covariate changes; and the cells as windows of the rest."""
        anchors = np.broadcast_to(windows.anchors, (len(windows.starts), windows.anchors.shape[1]))
        cells = self._all_tracks.cells(anchors[:, TRACK].astype(np.int64), anchors[:, SHIFT], *windows[:2])
        return cells, Windows(cells.spans.starts, cells.spans.ends, self._of_rest(anchors)[cells.spans.owners])

    def _by_type(self, rates: Floats, parts: Windows) -> Floats:
        """[cell, type]: the immigrants that the rest expects."""
        n_types = rates.shape[1]
        numbers, types = np.divmod(np.arange(len(parts.starts) * n_types, dtype=np.int32), n_types)
        return self.rest.expected(rates, parts, Rows(parts.ends[numbers], types, numbers)).reshape(-1, n_types)

    def _immigrants(self, rates: Floats, cells: Cells, parts: Windows) -> Floats:
        """[cell, type or 1]: those that are expected."""
        is_shared = self.factors.shape[1] == 1
        of_rest = self.rest.expected_totals(rates, parts)[:, None] if is_shared else self._by_type(rates, parts)
        return np.asarray(of_rest * self.factors[cells.rows])

    def _scaled(self, cells: Cells, parts: Windows) -> Windows:
        """For a learned rest: the cells as sequences whose factors include the covariates'."""
        anchors = parts.anchors.copy()
        anchors[:, FACTOR] *= self.factors[cells.rows, 0]
        return parts._replace(anchors=anchors)

    # The likelihood.

    def at(self, times: Floats, anchors: Floats) -> tuple[Codes | None, Floats]:
        """Of the first type."""
        return self.at_events(times, np.zeros(len(times), np.int32), anchors)

    def amounts(self, times: Floats, anchors: Floats) -> Floats:
        """Of the first type, from the table's first time."""
        distinct, sequences = np.unique(anchors, axis=0, return_inverse=True)
        starts = self.table.times.min() - distinct[:, SHIFT]
        rows = Rows(times, np.zeros(len(times), np.int32), np.broadcast_to(sequences, len(times)).astype(np.int32))
        pieces = np.eye(self.n_pieces)[:, :, None]
        return np.column_stack([self.expected(piece, Windows(starts, starts, distinct), rows) for piece in pieces])

    def at_events(self, times: Floats, types: Codes, anchors: Floats) -> tuple[Codes | None, Floats]:
        pieces, levels = self.rest.at_events(times, types, self._of_rest(anchors))
        factors = self._factors_of(self._rows_at(times, anchors), types)
        return pieces, factors if levels is None else factors * levels

    def rates_at(self, rates: Floats, times: Floats, anchors: Floats) -> Floats:
        of_rest = self.rest.rates_at(rates, times, self._of_rest(anchors))
        return np.asarray(of_rest * self.factors[self._rows_at(times, anchors)])

    def exposure(self, windows: Windows) -> Floats:
        cells, parts = self.cells(windows)
        if isinstance(self.rest, Learned):
            return self.rest.exposure(self._scaled(cells, parts))
        total = np.zeros((self.n_pieces, self.factors.shape[1]))
        for batch in self._batches(len(cells.rows)):
            total += self.rest._amounts_between(*(each[batch] for each in parts)).T @ self.factors[cells.rows[batch]]
        total[self.rest.exposure(windows._replace(anchors=self._of_rest(windows.anchors))) <= 0] = 0
        return total if total.shape[1] > 1 else total[:, 0]

    def expected_totals(self, rates: Floats, windows: Windows) -> Floats:
        cells, parts = self.cells(windows)
        return cells.spans.by_sequence(self._immigrants(rates, cells, parts).sum(axis=1))

    def expected(self, rates: Floats, windows: Windows, rows: Rows) -> Floats:
        ends = windows.ends.copy()
        np.maximum.at(ends, rows.sequences, rows.times)
        cells, parts = self.cells(windows._replace(ends=ends))
        whole = self._by_type(rates, parts) * self.factors[cells.rows]
        before = np.cumsum(whole, axis=0) - whole
        firsts = np.searchsorted(cells.spans.owners, rows.sequences)
        at = firsts + np.maximum(self._rows_at(rows.times, windows.anchors[rows.sequences]) - cells.rows[firsts], 0)
        within = self.rest.expected(rates, parts, rows._replace(sequences=at.astype(np.int32)))
        earlier = before[at, rows.types] - before[firsts, rows.types]
        return np.asarray(earlier + within * self._factors_of(cells.rows[at], rows.types))

    def slope(self, parameter: Parameter, rates: Floats, windows: Windows, rows: Rows, shares: Floats) -> Value:
        cells, parts = self.cells(windows)
        if parameter.name != EFFECTS:  # of a learned rest, for which any cell of an event's window gives its shift
            firsts = np.searchsorted(cells.spans.owners, rows.sequences).astype(np.int32)
            return self.rest.slope(
                parameter, rates, self._scaled(cells, parts), rows._replace(sequences=firsts), shares
            )
        (n_rows, n_columns), at = self.factors.shape, self._rows_at(rows.times, windows.anchors[rows.sequences])
        excess = np.bincount(at * n_columns + rows.types % n_columns, shares, n_rows * n_columns).astype(float)
        excess = excess.reshape(n_rows, n_columns)
        np.subtract.at(excess, cells.rows, self._immigrants(rates, cells, parts))
        return np.ravel((self._all_tracks.values - self._centre).T @ excess - self._tilt[1] * excess.sum(axis=0))

    def information(self, n_immigrants: float) -> Values:
        return {EFFECTS: n_immigrants / self.effects.shape[1]} | self.rest.information(n_immigrants)

    # Simulation and forecasts.

    def breaks(self, start: float, end: float, anchor: Anchor) -> Floats:
        cells, parts = self.cells(Windows(np.array([start]), np.array([end]), np.array([anchor])))
        return np.concatenate([cells.spans.starts[1:], self.rest.breaks(start, end, parts.anchors[0])])

    def stretch_rates(self, rates: Floats, edges: Floats, anchor: Anchor) -> Floats:
        anchors = np.array([anchor])
        factors = self.factors[self._rows_at((edges[:-1] + edges[1:]) / 2, anchors)]
        return np.asarray(self.rest.stretch_rates(rates, edges, self._of_rest(anchors)[0]) * factors)

    def draw(
        self, rates: Floats, start: float, end: float, anchors: Floats, rng: np.random.Generator, pick: Pick
    ) -> Rows:
        """By thinning the rest, under the highest factor of each track."""
        drawn = []
        order = np.argsort(anchors[:, TRACK], kind="stable").astype(np.int32)
        for members in np.split(order, np.flatnonzero(np.diff(anchors[order, TRACK])) + 1):
            anchor = anchors[members[:1]]
            peaks = self.factors[self.cells(Windows(np.array([start]), np.array([end]), anchor))[0].rows].max(axis=0)
            rows = self.rest.draw(rates * peaks, start, end, self._of_rest(anchors[members]), rng, pick)
            factors = self._factors_of(self._rows_at(rows.times, anchor), rows.types)
            is_kept = rng.random(len(factors)) * peaks[rows.types % len(peaks)] < factors
            drawn.append(rows._replace(sequences=members[rows.sequences]).take(np.flatnonzero(is_kept)))
        return Rows.joined(drawn)
