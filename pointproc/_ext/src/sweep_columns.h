/* The sweep of one target at a time, with vectors along its events: for one type, and for a bank with listed pairs. */

typedef struct {
    double decayed, lagged; /* at the target's latest event */
    int64_t cursor;         /* the source's first event that is not yet counted */
} cell_t;

typedef struct {
    const track_t *track;
    int64_t at;
    int count;
    double gaps[BLOCK], decays[BLOCK], added[BLOCK], added_lags[BLOCK], decayed[BLOCK + 1], lagged[BLOCK];
} column_t;

/* What each event of the block receives from the source's events since its predecessor. */
INLINE void add_merged(column_t *c, cell_t *cell, int64_t end, double rate, int with_lags) {
    const double *times = c->track->times, *weights = c->track->weights;
    const int32_t *sequences = c->track->sequences;
    double lags[BLOCK + LANES], terms[BLOCK];
    int receivers[BLOCK], i = 0;
    for (int n = 0; n < c->count; n += LANES) AT(c->added + n) = AT(c->added_lags + n) = splat(0);
    while (i < c->count && cell->cursor < end) {
        int64_t from = cell->cursor;
        int taken = 0, most = smaller(BLOCK, end - from);
        while (i < c->count && taken < most) {
            double lag = times[c->at + i] - times[from + taken];
            if (sequences && sequences[c->at + i] != sequences[from + taken])
                lag = sequences[c->at + i] > sequences[from + taken] ? NEW_SEQUENCE : -1;
            lags[taken] = lag, receivers[taken] = i;
            taken += lag > 0, i += !(lag > 0);
        }
        AT(lags + taken) = splat(0);
        fill_decays(lags, rate, taken, terms);
        for (int l = 0; l < taken; l++) {
            double term = weights ? terms[l] * weights[from + l] : terms[l];
            c->added[receivers[l]] += term;
            if (with_lags) c->added_lags[receivers[l]] += term * lags[l];
        }
        cell->cursor += taken;
    }
}

/* Carry a cell through the block, and add its feature to `column`, or set that to it. */
INLINE void advance(column_t *c, cell_t *cell, double scale, const double *slope, int adds, double *column) {
    double *decayed = c->decayed + 1;
    recur(c->decays, c->added, c->decayed[0] = cell->decayed, decayed, c->count);
    cell->decayed = decayed[c->count - 1];
    if (slope) {
        for (int i = 0; i < c->count; i += LANES)
            AT(c->added_lags + i) += AT(c->decays + i) * AT(c->gaps + i) * AT(decayed + i - 1);
        recur(c->decays, c->added_lags, cell->lagged, c->lagged, c->count);
        cell->lagged = c->lagged[c->count - 1];
    }
    double factor = slope ? *slope : 0;
    for (int i = 0; i < c->count; i += LANES) {
        vec feature = AT(decayed + i) * scale + AT(c->lagged + i) * factor;
        if (adds) feature += AT(column + i);
        AT(column + i) = feature;
    }
}

INLINE void fill_pair_columns(column_t *c, const bank_t *bank, int64_t j, cell_t *cells, double *columns) {
    int64_t sources = n_sources(bank, j);
    for (int64_t k = 0; k < bank->n_components; k++) {
        double filled = -1;
        for (int64_t s = 0; s < sources; s++) {
            int64_t pair = bank->pair_start[j] + s, slot = bank->n_slots > 1 ? k : 0;
            int64_t own = bank->n_columns > 1 ? k * bank->n_columns + pair : k;
            cell_t *cell = cells + k * sources + s;
            if (bank->rates[own] != filled) fill_decays(c->gaps, filled = bank->rates[own], c->count, c->decays);
            add_merged(c, cell, c->track->type_start[bank->pair_source[pair] + 1], filled, bank->slopes != NULL);
            advance(c, cell, bank->scales[own], bank->slopes ? bank->slopes + own : NULL, k > slot,
                    columns + (slot * sources + s) * COLUMN);
        }
    }
}

INLINE void fill_given_columns(const column_t *c, const bank_t *bank, int64_t width, int64_t row_length, double *columns) {
    for (int64_t a = 0; a < width; a++)
        for (int i = 0; i < c->count; i++) columns[a * COLUMN + i] = bank->features[(c->at + i) * row_length + a];
}

/* The cell of component k and this pair at the first event of its target j. */
INLINE cell_t linked_cell(const track_t *track, const bank_t *bank, const sweep_t *sweep, int64_t j, int64_t k,
                          int64_t pair) {
    const int64_t source = bank->pair_source[pair], own_rates = bank->n_columns > 1;
    cell_t cell = {.cursor = track->type_start[source]};
    if (sweep->carry && track->type_start[j] < track->type_start[j + 1]) {
        const double *carry = sweep->carry + 2 * k * n_cells(bank) + (own_rates ? pair : source);
        double gap = track->times[track->type_start[j]] - sweep->carry_time;
        double fall = exp(-bank->rates[own_rates ? k * bank->n_columns + pair : k] * gap);
        cell.decayed = fall * carry[0], cell.lagged = fall * (carry[n_cells(bank)] + gap * carry[0]);
    }
    return cell;
}

FUNCTION int sweep_columns(const track_t *track, const bank_t *bank, const sweep_t *sweep) {
    const int64_t most = sweep->most_sources;
    scratch_t scratch = {0};
    column_t *c = take(&scratch, sizeof(column_t) / sizeof(double) + 1);
    cell_t *cells = take(&scratch, bank->n_components * most * sizeof(cell_t) / sizeof(double));
    double *columns = take(&scratch, wants_only_gains(bank, sweep) ? 0 : bank->n_slots * most * COLUMN);
    one_type_t *own = bank->pair_start ? NULL : start_one_type(&scratch, bank, sweep->carry);
    scorer_t scorer = start_scorer(&scratch, track, bank, sweep);
    for (int64_t j = sweep->first_target; j < sweep->end_target && !scratch.failed; j++) {
        if (!is_wanted(sweep, j)) continue;
        const int64_t sources = n_sources(bank, j);
        const int64_t begin = own ? sweep->begin : track->type_start[j], end = own ? sweep->end : track->type_start[j + 1];
        for (int64_t k = 0; !own && k < bank->n_components; k++)
            for (int64_t s = 0; s < sources; s++)
                cells[k * sources + s] = linked_cell(track, bank, sweep, j, k, bank->pair_start[j] + s);
        for (c->track = track, c->at = begin; c->at < end; c->at += BLOCK) {
            c->count = smaller(BLOCK, end - c->at);
            int ties = fill_gaps(track, begin, c->at, c->count, c->gaps);
            if (own) fill_arrivals(own, track->weights ? track->weights + c->at : NULL, c->count, c->gaps, ties);
            if (wants_only_gains(bank, sweep)) {
                add_gains(own, track, bank, sweep, c->at, c->count, c->gaps);
                continue;
            }
            if (bank->features) fill_given_columns(c, bank, n_features(bank, j), bank->n_slots * most, columns);
            else if (own) fill_own_columns(own, bank, c->count, c->gaps, columns);
            else fill_pair_columns(c, bank, j, cells, columns);
            batch_t batch = {j, c->count, !track->scored, c->at, NULL, columns, COLUMN, TILE_EVENTS};
            if (sweep->places) keep_columns(track, sweep, &batch, n_features(bank, j));
            else score(&scorer, &batch);
        }
    }
    return release(&scratch);
}
