/* The mean wait for the next event: the integral of the chance that none has come yet. */
#define SURELY_OVER 30.0 /* expected events, after which the chance is 1e-13 */
#define MOST_IN_PANEL 6.0 /* expected events, while the chance is still near 1 */
#define FOR_EVER 600.0   /* in u */

/* The number of changes up to this time. */
INLINE int64_t changes_until(const waits_t *job, double time) {
    int64_t low = 0, high = job->n_changes;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (job->changes[middle] <= time) low = middle + 1;
        else high = middle;
    }
    return low;
}

/* All types' intensity at the nodes, times the stretch. `heights` is [target][term]. */
FUNCTION void total_on(const model_t *model, const panel_t *panel, int64_t piece, const double *heights, vec *values) {
    vec drive[VECTORS];
    EACH_VECTOR values[v] = splat(0);
    for (int64_t j = 0; j < model->n_types; j++) {
        drive_on(panel, model->n_terms, levels_of(model, j)[piece], heights + j * model->n_terms, 1, drive);
        EACH_VECTOR values[v] += model->scales[j] * linked(model->link, drive[v]).value * panel->stretch[v];
    }
}

FUNCTION double mean_wait(const model_t *model, const waits_t *job, double time, const double *heights) {
    const rule_t *rule = model->rule;
    int64_t change = changes_until(job, time);
    double wait = 0, expected = 0, from = 0, width = 2;
    while (expected < SURELY_OVER) {
        if (from > FOR_EVER) return INFINITY;
        const double edge = change < job->n_changes ? log1p((job->changes[change] - time) / time_unit(model)) : INFINITY;
        const double to = fmin(from + width, edge);
        panel_t panel;
        vec values[VECTORS], survival[VECTORS];
        lay_panel(model, from, to, &panel);
        total_on(model, &panel, job->pieces[change], heights, values);
        const double added = weighed(rule->weights, values), room = MOST_IN_PANEL + 2 * expected;
        const int is_rough = roughness(rule, values) > fmin(model->tolerance * exp(expected), 1e-2) * (added + NEGLIGIBLE);
        if ((is_rough || added > room) && to - from > NARROWEST_PANEL * from && to - from > 1e-300) {
            width = (to - from) / 2;
            continue;
        }
        EACH_VECTOR survival[v] = splat(-expected);
        for (int q = 0; q < NODES; q++) EACH_VECTOR survival[v] -= values[q / LANES][q % LANES] * AT(rule->running[q] + v * LANES);
        EACH_VECTOR survival[v] = vexp(survival[v]) * panel.stretch[v];
        wait += weighed(rule->weights, survival);
        expected += added, from = to, change += to == edge;
        if (added < room / 4) width = fmin(1.5 * width, WIDEST_PANEL);
    }
    return wait;
}

FUNCTION int waits(const spells_t *spells, const model_t *model, const waits_t *job) {
    const int64_t n_terms = model->n_terms, n_types = model->n_types, most = model->most_sources;
    scratch_t scratch = {0};
    double *state = take(&scratch, state_size(model)), *settled = take(&scratch, state_size(model));
    double *heights = take(&scratch, n_types * n_terms), falls[MOST_TERMS];
    if (scratch.failed) return release(&scratch);
    memcpy(state, job->state, state_size(model) * sizeof(double));
    for (int64_t n = job->begin; n < job->end; n++) {
        enter(spells, model, n, state);
        for (int k = 0; k < n_terms; k++) falls[k] = exp(-model->rates[k] * spells->lengths[n]);
        leave(spells, model, n, falls, state);
        if (isnan(job->times[n])) continue;
        memcpy(settled, state, state_size(model) * sizeof(double));
        settle(model, settled);
        for (int64_t j = 0; j < n_types; j++)
            for (int k = 0; k < n_terms; k++) {
                const double *theta = model->theta + j * n_weights(model) + k * most;
                double sum = 0;
                for (int s = 0; s < model->n_sources[j]; s++)
                    sum += theta[s] * settled[k * model->n_inputs + model->sources[j * most + s]];
                heights[j * n_terms + k] = sum;
            }
        job->waits[n] = mean_wait(model, job, job->times[n], heights);
    }
    return release(&scratch);
}
