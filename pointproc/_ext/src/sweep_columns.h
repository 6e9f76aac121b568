/* The sweep of one target at a time, with vectors along its events: for one type, and for a bank with listed pairs. */

typedef struct {
    double decayed, lagged; /* at the target's latest event */
    double shown;           /* the feature there, which events tied with it share */
    int64_t cursor;         /* the source's first event that is not yet counted */
} cell_t;

typedef struct {
    const track_t *track;
    int64_t begin, at;
    int count, ties;
    double gaps[BLOCK], decays[BLOCK], added[BLOCK], added_lags[BLOCK], decayed[BLOCK + 1], lagged[BLOCK];
} column_t;

/* What each event of the block receives from its predecessor. */
INLINE void add_own(column_t *c, int with_lags) {
    const double *weights = c->track->weights;
    int first = c->at == c->begin;
    for (int i = 0; i < c->count; i += LANES) AT(c->added + i) = AT(c->decays + i);
    if (weights)
        for (int i = first; i < c->count; i++) c->added[i] *= weights[c->at + i - 1];
    if (first) c->added[0] = 0;
    if (with_lags)
        for (int i = 0; i < c->count; i += LANES) AT(c->added_lags + i) = AT(c->added + i) * AT(c->gaps + i);
}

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
    double *decayed = c->decayed + 1, *shown = c->added;
    recur(c->decays, c->added, c->decayed[0] = cell->decayed, decayed, c->count);
    cell->decayed = decayed[c->count - 1];
    if (slope) {
        for (int i = 0; i < c->count; i += LANES)
            AT(c->added_lags + i) += AT(c->decays + i) * AT(c->gaps + i) * AT(decayed + i - 1);
        recur(c->decays, c->added_lags, cell->lagged, c->lagged, c->count);
        cell->lagged = c->lagged[c->count - 1];
    }
    double factor = slope ? *slope : 0;
    if (!adds) shown = column;
    for (int i = 0; i < c->count; i += LANES) AT(shown + i) = AT(decayed + i) * scale + AT(c->lagged + i) * factor;
    if (c->ties)
        for (int i = 0; i < c->count; i++)
            if (c->gaps[i] == 0) shown[i] = i ? shown[i - 1] : cell->shown;
    cell->shown = shown[c->count - 1];
    if (adds)
        for (int i = 0; i < c->count; i += LANES) AT(column + i) += AT(shown + i);
}

INLINE void fill_columns(column_t *c, const bank_t *bank, const sweep_t *sweep, int64_t j, cell_t *cells, double *columns) {
    const track_t *track = c->track;
    int64_t sources = n_sources(bank, j);
    for (int64_t k = 0; k < bank->n_components && !sweep->is_mixed; k++) {
        double filled = -1;
        for (int64_t s = 0; s < sources; s++) {
            int64_t pair = bank->pair_start ? bank->pair_start[j] + s : 0, slot = bank->n_slots > 1 ? k : 0;
            int64_t own = bank->n_columns > 1 ? k * bank->n_columns + pair : k;
            cell_t *cell = cells + k * sources + s;
            if (bank->rates[own] != filled) fill_decays(c->gaps, filled = bank->rates[own], c->count, c->decays);
            if (bank->pair_start)
                add_merged(c, cell, track->type_start[bank->pair_source[pair] + 1], filled, bank->slopes != NULL);
            else
                add_own(c, bank->slopes != NULL);
            advance(c, cell, bank->scales[own], bank->slopes ? bank->slopes + own : NULL, k > slot,
                    columns + (slot * sources + s) * BLOCK);
        }
    }
    for (int64_t s = 0; sweep->mixed && s < sources; s++) {
        double *column = columns + s * BLOCK, *kept = sweep->mixed + c->at * sweep->most_sources + s * c->count;
        copy(sweep->is_mixed ? column : kept, sweep->is_mixed ? kept : column, c->count);
    }
    for (int64_t a = 0, width = bank->n_slots * sweep->most_sources; bank->features && a < bank->n_slots * sources; a++)
        for (int i = 0; i < c->count; i++) columns[a * BLOCK + i] = bank->features[(c->at + i) * width + a];
    double *baseline = columns + bank->n_slots * sources * BLOCK;
    if (track->pieces || track->levels) {
        memset(baseline, 0, bank->n_pieces * BLOCK * sizeof(double));
        for (int i = 0; i < c->count; i++)
            baseline[(track->pieces ? track->pieces[c->at + i] : 0) * BLOCK + i] =
                track->levels ? track->levels[c->at + i] : 1;
    } else {
        for (int i = 0; i < c->count; i += LANES) AT(baseline + i) = splat(1);
    }
}

INLINE double dot(const double *a, const double *b, int count) {
    vec even = splat(0), odd = splat(0);
    int i = 0;
    for (; i + LANES < count; i += 2 * LANES) even += AT(a + i) * AT(b + i), odd += AT(a + i + LANES) * AT(b + i + LANES);
    return total(i < count ? even + odd + AT(a + i) * AT(b + i) : even + odd);
}

INLINE void score_columns(const column_t *c, const sweep_t *sweep, int64_t j, int64_t row, int64_t width, double *columns) {
    const int count = c->count;
    double lambda[BLOCK], inverse[BLOCK];
    if (sweep->given) {
        copy(lambda, sweep->given + c->at, count);
    } else {
        for (int i = 0; i < count; i += LANES) AT(lambda + i) = AT(columns + i) * sweep->theta[row];
        for (int64_t a = 1; a < width; a++) {
            double theta = sweep->theta[row + a];
            for (int i = 0; i < count; i += LANES) AT(lambda + i) += AT(columns + a * BLOCK + i) * theta;
        }
    }
    if (sweep->intensity) copy(sweep->intensity + c->at, lambda, count);
    const uint8_t *scored = c->track->scored;
    if (scored)
        for (int i = 0; i < count; i++) lambda[i] = scored[c->at + i] ? lambda[i] : 1;
    for (int i = count; i < padded(count); i++) lambda[i] = 1;
    if (!sweep->given) sweep->value[j] += sum_of_logs(lambda, count);
    if (!sweep->gradient) return;
    for (int i = 0; i < count; i += LANES) AT(inverse + i) = 1.0 / AT(lambda + i);
    if (scored)
        for (int i = 0; i < count; i++) inverse[i] *= scored[c->at + i];
    for (int i = count; i < padded(count); i++) inverse[i] = 0;
    for (int64_t a = 0; a < width; a++) {
        vec sum = splat(0);
        for (int i = 0; i < count; i += LANES) sum += AT(columns + a * BLOCK + i) *= AT(inverse + i);
        sweep->gradient[row + a] += total(sum);
    }
    if (!sweep->hessian) return;
    const int32_t *chosen = sweep->chosen + sweep->chosen_start[j];
    double *hessian = sweep->hessian + sweep->hessian_start[j];
    for (int64_t a = 0, size = n_chosen(sweep, j); a < size; a++)
        for (int64_t b = sweep->diagonal ? a : 0; b <= a; b++)
            hessian[sweep->diagonal ? a : a * size + b] +=
                dot(columns + (int64_t)chosen[a] * BLOCK, columns + (int64_t)chosen[b] * BLOCK, count);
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
    double *columns = take(&scratch, (bank->n_slots * most + bank->n_pieces) * BLOCK);
    for (int64_t j = sweep->first_target; j < sweep->end_target && !scratch.failed; j++) {
        if (!is_wanted(sweep, j)) continue;
        int64_t sources = n_sources(bank, j), end = bank->pair_start ? track->type_start[j + 1] : sweep->end;
        c->track = track, c->begin = bank->pair_start ? track->type_start[j] : sweep->begin;
        for (int64_t k = 0; k < bank->n_components; k++)
            for (int64_t s = 0; s < sources; s++)
                cells[k * sources + s] = bank->pair_start
                    ? linked_cell(track, bank, sweep, j, k, bank->pair_start[j] + s)
                    : (cell_t){.decayed = sweep->carry[2 * k], .lagged = sweep->carry[2 * k + 1]};
        for (c->at = c->begin; c->at < end; c->at += BLOCK) {
            c->count = smaller(BLOCK, end - c->at);
            c->ties = fill_gaps(track, c->begin, c->at, c->count, c->gaps);
            fill_columns(c, bank, sweep, j, cells, columns);
            score_columns(c, sweep, j, row_start(bank, j), row_start(bank, j + 1) - row_start(bank, j), columns);
        }
    }
    return release(&scratch);
}
