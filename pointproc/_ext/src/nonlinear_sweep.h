/* The log-likelihood with its gradient and Hessian, a block of spells at a time.
 *
 * Within a spell each feature is its value at the start times its term's exponential. So the gradient and the Hessian
 * are products of those values with the spell's moments, and they are summed along the block.
 */
#define TILE 4 /* rows or columns of the Hessian that are summed together */
#define LOWEST_DRIVE -30.0 /* below it the softplus is the exponential, to 1e-13 */

typedef struct {
    int64_t first; /* spell */
    int count;
    panel_t *panels;  /* [spell] */
    double *features; /* [term][input][spell] */
    double *heights;  /* of the target at hand: [term][spell] */
    double *moments;  /* [moment][spell] */
    vec *unsummed;    /* [moment][LANES spells] */
    double *products; /* [feature][spell] */
    const double **rows; /* the target's features: [term][source] */
} block_t;

INLINE double fall_over(const panel_t *panel, int k) { return panel->falls[k][VECTORS - 1][LANES - 1]; }

/* Lay each spell's panel and note the features at its start, as the state moves through the block. */
FUNCTION void fill_block(const spells_t *spells, const model_t *model, double *state, block_t *block) {
    const int64_t n_features = model->n_terms * model->n_inputs;
    double falls[MOST_TERMS];
    for (int n = 0; n < block->count; n++)
        lay_panel(model, 0, log1p(spells->lengths[block->first + n] / time_unit(model)), block->panels + n);
    for (int n = 0; n < block->count; n++) {
        enter(spells, model, block->first + n, state);
        for (int64_t f = 0; f < n_features; f++) block->features[f * BLOCK + n] = state[f];
        for (int k = 0; k < model->n_terms; k++) falls[k] = fall_over(block->panels + n, k);
        leave(spells, model, block->first + n, falls, state);
    }
}

FUNCTION void fill_heights(const model_t *model, int64_t j, block_t *block) {
    const int64_t most = model->most_sources;
    const double *theta = model->theta + j * n_weights(model);
    for (int k = 0; k < model->n_terms; k++) {
        const double **rows = block->rows + k * most;
        for (int s = 0; s < model->n_sources[j]; s++)
            rows[s] = block->features + (k * model->n_inputs + model->sources[j * most + s]) * BLOCK;
        for (int n = 0; n < block->count; n += LANES) {
            vec sum = splat(0);
            for (int s = 0; s < model->n_sources[j]; s++) sum += theta[k * most + s] * AT(rows[s] + n);
            AT(block->heights + k * BLOCK + n) = sum;
        }
    }
}

INLINE const double *levels_of(const model_t *model, int64_t j) {
    return model->theta + (j + 1) * n_weights(model) - model->n_pieces;
}

/* The target's integral over the block. It leaves the moments, which are 0 past the block's end. */
FUNCTION double integrate_block(const spells_t *spells, const model_t *model, const job_t *job, int64_t j, block_t *block) {
    const int count = n_moments(model->n_terms, job->order);
    double sum = 0;
    for (int n = 0; n < padded(block->count); n++) {
        const int64_t at = block->first + n;
        spell_t spell = {0, model->scales[j], block->heights + n, job->order, 0, 0, block->unsummed + n % LANES};
        if (n < block->count && spells->flags[at] & WATCHED && spells->lengths[at] > 0) {
            spell.level = levels_of(model, j)[spells->pieces[at]];
            integrate(model, block->panels + n, &spell);
            if (job->integrals) job->integrals[at] = spell.integral;
            sum += spell.integral;
        } else {
            for (int m = 0; m < count; m++) spell.moments[m * LANES] = splat(0);
        }
        if (n % LANES < LANES - 1) continue;
        for (int m = 0; m < count; m++) {
            vec lanes[LANES];
            for (int i = 0; i < LANES; i++) lanes[i] = block->unsummed[m * LANES + i];
            AT(block->moments + m * BLOCK + n + 1 - LANES) = totals(lanes);
        }
    }
    return sum;
}

/* What the target's events add: to the gradient, and to the bend's moments. Returns the sum of their log intensities. */
FUNCTION double add_events(const spells_t *spells, const model_t *model, const job_t *job, int64_t j, block_t *block,
                           double *gradient) {
    const int n_terms = model->n_terms;
    const double log_scale = log(model->scales[j]);
    double sum = 0, falls[MOST_TERMS + 1];
    falls[n_terms] = 1;
    for (int n = 0; n < block->count; n++) {
        const int64_t at = block->first + n;
        if (spells->outcomes[at] != j && !job->intensities) continue;
        double drive = levels_of(model, j)[spells->pieces[at]];
        for (int k = 0; k < n_terms; k++) falls[k] = fall_over(block->panels + n, k), drive += falls[k] * block->heights[k * BLOCK + n];
        linked_t link = linked(model->link, splat(drive));
        if (job->intensities) job->intensities[at] = model->scales[j] * link.value[0];
        if (spells->outcomes[at] != j) continue;

        /* The first two derivatives of the log intensity in the drive are `slope` and `-bend`. */
        const int is_exponential = model->link == EXP || drive < LOWEST_DRIVE;
        const double slope = is_exponential ? 1 : link.slope[0] / link.value[0];
        const double bend = is_exponential ? 0 : slope * slope - link.bend[0] / link.value[0];
        sum += log_scale + (is_exponential ? fmin(drive, HIGHEST_DRIVE) : log(link.value[0]));
        if (!job->order) continue;
        gradient[n_terms * model->most_sources + spells->pieces[at]] += slope;
        for (int k = 0; k < n_terms; k++)
            for (int64_t f = k * model->most_sources, s = 0; s < model->n_sources[j]; f++, s++)
                gradient[f] += slope * falls[k] * block->rows[f][n];
        if (job->order < 2 || !(bend > 0)) continue;
        for (int k = 0; k <= n_terms; k++)
            for (int l = 0; l <= k; l++) block->moments[bend_moment(n_terms, k, l) * BLOCK + n] += bend * falls[k] * falls[l];
    }
    return sum;
}

/* Add to `out`, laid out as theta, each weight's feature times its term's moment, over the spells in [from, to). */
FUNCTION void add_run(const model_t *model, int64_t j, const block_t *block, const double *moments, int from, int to,
                      int64_t piece, double *out) {
    const int first = from / LANES * LANES;
    double inside[BLOCK];
    for (int k = 0; k <= model->n_terms; k++) {
        vec sum = splat(0);
        for (int n = first; n < to; n += LANES) {
            vec places = (vec){EACH_LANE(PARTNER, 0)} + (double)n;
            sum += AT(inside + n) = choose((places >= (double)from) & (places < (double)to), AT(moments + k * BLOCK + n), splat(0));
        }
        if (k == model->n_terms) {
            out[k * model->most_sources + piece] += total(sum);
            return;
        }
        for (int64_t f = k * model->most_sources, s = 0; s < model->n_sources[j]; f++, s++) {
            sum = splat(0);
            for (int n = first; n < to; n += LANES) sum += AT(inside + n) * AT(block->rows[f] + n);
            out[f] += total(sum);
        }
    }
}

/* out[r * stride + places[c]] += rows[r] . columns[c], for `n_rows` rows and the first `n_columns` of TILE columns. */
INLINE void add_tile(const double **rows, const int n_rows, const double *columns, int n_columns, int count,
                     const int64_t *places, int64_t stride, double *out) {
    vec sums[TILE * TILE] = {{0}};
    for (int n = 0; n < count; n += LANES)
#pragma GCC unroll 4
        for (int r = 0; r < n_rows; r++)
#pragma GCC unroll 4
            for (int c = 0; c < TILE; c++) sums[r * TILE + c] += AT(rows[r] + n) * AT(columns + c * BLOCK + n);
    double found[TILE * TILE];
#pragma GCC unroll 8
    for (int i = 0; i < n_rows * TILE; i += LANES) AT(found + i) = totals(sums + i);
    for (int r = 0; r < n_rows; r++)
        for (int c = 0; c < n_columns; c++) out[r * stride + places[c]] += found[r * TILE + c];
}

/* The Hessian among the heights: for each term, its features against those of all terms up to it. */
FUNCTION void add_hessian(const model_t *model, int64_t j, const block_t *block, double *hessian) {
    const int n_sources = model->n_sources[j], count = block->count;
    const int64_t most = model->most_sources, stride = n_weights(model);
    for (int k = 0; k < model->n_terms; k++) {
        const double **rows = block->rows + k * most;
        double *out = hessian + k * most * stride;
        for (int left = (k + 1) * n_sources, l = 0, s = 0; left > 0; left -= TILE) {
            const int n_columns = left < TILE ? left : TILE;
            int64_t places[TILE];
            for (int c = 0; c < n_columns; c++) {
                const double *moment = block->moments + bend_moment(model->n_terms, k, l) * BLOCK;
                const double *feature = block->rows[places[c] = l * most + s];
                for (int n = 0; n < count; n += LANES) AT(block->products + c * BLOCK + n) = AT(moment + n) * AT(feature + n);
                if (++s == n_sources) s = 0, l++;
            }
            int r = 0;
#if LANES == 8 /* only AVX-512 has the registers for a whole tile */
            for (; r + 4 <= n_sources; r += 4) add_tile(rows + r, 4, block->products, n_columns, count, places, stride, out + r * stride);
#endif
            for (; r + 2 <= n_sources; r += 2) add_tile(rows + r, 2, block->products, n_columns, count, places, stride, out + r * stride);
            if (r < n_sources) add_tile(rows + r, 1, block->products, n_columns, count, places, stride, out + r * stride);
        }
    }
}

FUNCTION void add_target(const spells_t *spells, const model_t *model, const job_t *job, int64_t j, block_t *block) {
    const int64_t size = n_weights(model), first_level = size - model->n_pieces;
    const int32_t *pieces = spells->pieces + block->first;
    double *sums = job->sums + j * job->stride;
    fill_heights(model, j, block);
    sums[1] += integrate_block(spells, model, job, j, block);
    sums[0] += add_events(spells, model, job, j, block, sums + 2);
    if (!job->order) return;
    double *gradient = sums + 2 + size, *hessian = gradient + size;
    for (int from = 0, to = 1; from < block->count; to++) {
        if (to < block->count && pieces[to] == pieces[from]) continue;
        add_run(model, j, block, block->moments, from, to, pieces[from], gradient);
        if (job->order > 1) {
            const double *with_level = block->moments + bend_moment(model->n_terms, model->n_terms, 0) * BLOCK;
            add_run(model, j, block, with_level, from, to, pieces[from], hessian + (first_level + pieces[from]) * size);
        }
        from = to;
    }
    if (job->order > 1) add_hessian(model, j, block, hessian);
}

FUNCTION int sweep(const spells_t *spells, const model_t *model, const job_t *job) {
    const int count = n_moments(model->n_terms, job->order);
    scratch_t scratch = {0};
    double *state = take(&scratch, state_size(model));
    block_t block = {
        .panels = take(&scratch, BLOCK * sizeof(panel_t) / sizeof(double)),
        .features = take(&scratch, BLOCK * model->n_terms * model->n_inputs),
        .heights = take(&scratch, BLOCK * model->n_terms),
        .moments = take(&scratch, BLOCK * count),
        .unsummed = take(&scratch, LANES * LANES * count),
        .products = take(&scratch, BLOCK * TILE),
        .rows = take(&scratch, model->n_terms * model->most_sources),
    };
    if (scratch.failed) return release(&scratch);
    memcpy(state, job->state, state_size(model) * sizeof(double));
    for (block.first = job->begin; block.first < job->end; block.first += BLOCK) {
        block.count = smaller(BLOCK, job->end - block.first);
        fill_block(spells, model, state, &block);
        for (int64_t place = 0; place < job->n_targets; place++) {
            job_t of_target = *job;
            if (job->intensities) of_target.intensities += place * job->n_spells, of_target.integrals += place * job->n_spells;
            add_target(spells, model, &of_target, job->targets[place], &block);
        }
    }
    return release(&scratch);
}
