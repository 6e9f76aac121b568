/* The links, and their integrals over the time since a spell began.
 *
 * The variable of integration is u = log(1 + lag / unit), with a unit near the fastest term's time scale. In it every
 * exponential is a smooth step of the same width, so one panel of nodes covers many time scales. A panel whose highest
 * Legendre coefficients are not negligible is halved.
 */
#define VECTORS (NODES / LANES)
#define EACH_VECTOR _Pragma("GCC unroll 8") for (int v = 0; v < VECTORS; v++)
#define UNIT 6.0            /* in time scales of the fastest term; the nodes crowd at the start anyway */
#define WIDEST_PANEL 6.0    /* in u; wider ones could step over a term */
#define NARROWEST_PANEL 1e-9
#define NEGLIGIBLE 1e-3     /* expected events, below which the tolerance is absolute */
#define HIGHEST_DRIVE 600.0 /* under the exp link, so that sums of intensities stay finite */

typedef struct {
    double from, to;                 /* in u */
    vec stretch[VECTORS];            /* the derivative of the lag in the rule's variable */
    vec falls[MOST_TERMS][VECTORS]; /* exp(-rate lag) */
} panel_t;

/* The link with its first two derivatives. */
typedef struct {
    vec value, slope, bend;
} linked_t;

INLINE linked_t linked(int link, vec drive) {
    if (link == EXP) {
        vec value = vexp(choose(drive > HIGHEST_DRIVE, splat(HIGHEST_DRIVE), drive));
        return (linked_t){value, value, value};
    }
    /* log(1 + e) = 2 atanh(z) with z = e / (2 + e) <= 1/3, whose series is cut at 1e-13. One division serves twice. */
    mask is_positive = drive > 0.0;
    vec e = vexp(choose(is_positive, -drive, drive)), both = 1.0 / ((1.0 + e) * (2.0 + e));
    vec z = e * (1.0 + e) * both, inverse = (2.0 + e) * both, z2 = z * z, z4 = z2 * z2, z8 = z4 * z4;
    vec low = (2. + z2 * (2. / 3)) + z4 * (2. / 5 + z2 * (2. / 7));
    vec middle = (2. / 9 + z2 * (2. / 11)) + z4 * (2. / 13 + z2 * (2. / 15));
    vec high = (2. / 17 + z2 * (2. / 19)) + z4 * (2. / 21 + z2 * (2. / 23));
    vec value = choose(is_positive, drive, splat(0)) + z * (low + z8 * (middle + z8 * high));
    return (linked_t){value, choose(is_positive, inverse, e * inverse), e * inverse * inverse};
}

INLINE double time_unit(const model_t *model) { return UNIT / model->rates[model->n_terms - 1]; }

FUNCTION void lay_panel(const model_t *model, double from, double to, panel_t *panel) {
    const double unit = time_unit(model);
    vec lags[VECTORS];
    panel->from = from, panel->to = to;
    EACH_VECTOR {
        vec power, rest = split_exp(from + (to - from) * AT(model->rule->nodes + v * LANES), &power);
        lags[v] = ((power - 1.0) + power * rest) * unit;
        panel->stretch[v] = (lags[v] + unit) * (to - from);
    }
    for (int k = 0; k < model->n_terms; k++) EACH_VECTOR panel->falls[k][v] = vexp(lags[v] * -model->rates[k]);
}

/* The drive at the nodes. The terms' heights at lag 0 stand `apart`. */
INLINE void drive_on(const panel_t *panel, int n_terms, double level, const double *heights, int apart, vec *drive) {
    EACH_VECTOR drive[v] = splat(level);
    for (int k = 0; k < n_terms; k++) EACH_VECTOR drive[v] += heights[k * apart] * panel->falls[k][v];
}

INLINE double weighed(const double *weights, const vec *values) {
    vec sum = AT(weights) * values[0];
    EACH_VECTOR if (v) sum += AT(weights + v * LANES) * values[v];
    return total(sum);
}

INLINE double roughness(const rule_t *rule, const vec *values) {
    return fabs(weighed(rule->highest[0], values)) + fabs(weighed(rule->highest[1], values));
}

/* One target in one spell. With e_k = exp(-rate_k lag), and e = 1 as a last term for the level, its moments are the
 * integrals of the intensity's slope times e_k, and then of its bend times e_k e_l for l <= k. */
typedef struct {
    double level, scale;
    const double *heights; /* BLOCK apart */
    int order, has_moments;
    double integral;
    vec *moments; /* LANES apart, and yet to be summed over their lanes */
} spell_t;

INLINE int n_moments(int n_terms, int order) {
    return (order > 0) * (n_terms + 1) + (order > 1) * (n_terms + 1) * (n_terms + 2) / 2;
}

INLINE int bend_moment(int n_terms, int k, int l) { return n_terms + 1 + k * (k + 1) / 2 + l; }

/* Set or add to one moment for each of the first `count` terms, and one for the level if `with_level`. */
INLINE vec *put_moments(const panel_t *panel, const vec *weights, int count, int with_level, int adds, vec *moment) {
    for (int k = 0; k < count; k++, moment += LANES) {
        vec sum = weights[0] * panel->falls[k][0];
        EACH_VECTOR if (v) sum += weights[v] * panel->falls[k][v];
        if (adds) sum += *moment;
        *moment = sum;
    }
    if (!with_level) return moment;
    vec sum = weights[0];
    EACH_VECTOR if (v) sum += weights[v];
    if (adds) sum += *moment;
    *moment = sum;
    return moment + LANES;
}

INLINE void put_all_moments(const panel_t *panel, int n_terms, const vec *slopes, const vec *bends, int adds,
                            const spell_t *spell) {
    vec *moment = put_moments(panel, slopes, n_terms, 1, adds, spell->moments), weights[VECTORS];
    if (spell->order < 2) return;
    for (int k = 0; k < n_terms; k++) {
        EACH_VECTOR weights[v] = bends[v] * panel->falls[k][v];
        moment = put_moments(panel, weights, k + 1, 0, adds, moment);
    }
    put_moments(panel, bends, n_terms, 1, adds, moment);
}

/* Add the panel to the spell's integrals, unless it is too rough. Returns whether it was added. */
FUNCTION int add_panel(const model_t *model, const panel_t *panel, spell_t *spell) {
    vec drive[VECTORS], values[VECTORS], slopes[VECTORS], bends[VECTORS];
    drive_on(panel, model->n_terms, spell->level, spell->heights, BLOCK, drive);
    EACH_VECTOR {
        linked_t at = linked(model->link, drive[v]);
        vec stretch = panel->stretch[v] * spell->scale, weight = stretch * AT(model->rule->weights + v * LANES);
        values[v] = at.value * stretch, slopes[v] = at.slope * weight, bends[v] = at.bend * weight;
    }
    double integral = spell->integral + weighed(model->rule->weights, values);
    int is_rough = roughness(model->rule, values) > model->tolerance * (integral + NEGLIGIBLE);
    if (is_rough && panel->to - panel->from > NARROWEST_PANEL) return 0;
    spell->integral = integral;
    if (spell->order && spell->has_moments) put_all_moments(panel, model->n_terms, slopes, bends, 1, spell);
    else if (spell->order) put_all_moments(panel, model->n_terms, slopes, bends, 0, spell);
    spell->has_moments = 1;
    return 1;
}

FUNCTION void add_halves(const model_t *model, double from, double to, spell_t *spell) {
    const double ends[3] = {from, (from + to) / 2, to};
    for (int half = 0; half < 2; half++) {
        panel_t panel;
        if (to - from <= 2 * WIDEST_PANEL) {
            lay_panel(model, ends[half], ends[half + 1], &panel);
            if (add_panel(model, &panel, spell)) continue;
        }
        add_halves(model, ends[half], ends[half + 1], spell);
    }
}

/* `whole` is the panel over all of the spell, which the targets share. */
INLINE void integrate(const model_t *model, const panel_t *whole, spell_t *spell) {
    if (whole->to > WIDEST_PANEL || !add_panel(model, whole, spell)) add_halves(model, 0, whole->to, spell);
}
