/* Columns of features where there is one type. */

/* Up to these products of rate and gap, Taylor series of these degrees give the decay to the last digit. */
#define TINY_FALL 1.8e-4
#define TINY_DEGREE 3
#define SMALL_FALL 5e-3
#define SMALL_DEGREE 5
#define MILD_FALL 6e-2
#define MILD_DEGREE 8
#define ANY_DEGREE 0

typedef struct {
    double *decayed, *lagged, *rates, *scales; /* by component, padded with zeros */
    double *mixed;                             /* for a long mixture: a vector of partial sums for each event */
    double waiting;                            /* the weight of the latest events, which are not yet in `decayed` */
    double arrivals[BLOCK], decays[BLOCK];
} one_type_t;

FUNCTION one_type_t *start_one_type(scratch_t *scratch, const bank_t *bank, const double *carry) {
    const int64_t size = padded(bank->n_components), n_mixed = is_long_mixture(bank) ? BLOCK * LANES : 0;
    one_type_t *own = take(scratch, sizeof(one_type_t) / sizeof(double));
    double *arrays = take(scratch, 4 * size + n_mixed);
    if (scratch->failed) return NULL;
    own->decayed = arrays, own->lagged = arrays + size, own->rates = arrays + 2 * size, own->scales = arrays + 3 * size;
    own->mixed = arrays + 4 * size;
    for (int64_t k = 0; k < bank->n_components; k++) {
        own->decayed[k] = carry[2 * k], own->lagged[k] = carry[2 * k + 1];
        own->rates[k] = bank->rates[k], own->scales[k] = bank->scales[k];
    }
    return own;
}

/* The weight that joins the state before each event's gap. Tied events wait for a gap, so none excites another. */
INLINE void fill_arrivals(one_type_t *own, const double *weights, int count, const double *gaps, int ties) {
    double waiting = own->waiting, *arrivals = own->arrivals;
    if (ties) {
        for (int i = 0; i < count; i++) {
            arrivals[i] = gaps[i] == 0 ? 0 : waiting;
            waiting = (gaps[i] == 0 ? waiting : 0) + (weights ? weights[i] : 1);
        }
    } else {
        if (weights) copy(arrivals + 1, weights, count - 1);
        else for (int i = 0; i < count; i += LANES) AT(arrivals + i) = splat(1);
        arrivals[0] = waiting, waiting = weights ? weights[count - 1] : 1;
    }
    for (int i = count; i < padded(count); i++) arrivals[i] = 0;
    own->waiting = waiting;
}

/* One component, with vectors along the events. */
INLINE void add_component(one_type_t *own, int64_t k, int count, const double *gaps, const int with_lags, double slope,
                          int adds, double *column) {
    const double scale = own->scales[k];
    vec decayed = splat(own->decayed[k]), lagged = splat(own->lagged[k]);
    for (int i = 0; i < count; i += LANES) {
        vec decay = AT(own->decays + i), now = scan(decay, decay * AT(own->arrivals + i), &decayed), feature = now * scale;
        if (with_lags) feature += scan(decay, now * AT(gaps + i), &lagged) * slope;
        if (adds) feature += AT(column + i);
        AT(column + i) = feature;
    }
    own->decayed[k] = decayed[0], own->lagged[k] = lagged[0];
}

/* The LANES components from k on, with vectors along them. They are added to each event's mixture; or, with `factors`
 * by event, summed over the events. */
INLINE vec add_components(one_type_t *own, int64_t k, int count, const double *gaps, const int degree, const double *factors) {
    const vec rates = AT(own->rates + k) * (degree == ANY_DEGREE ? -LOG2_E : -1), scales = AT(own->scales + k);
    vec decayed = AT(own->decayed + k), sum = splat(0), *mixed = (vec *)own->mixed;
    for (int i = 0; i < count; i++) {
        vec decay = degree == ANY_DEGREE ? vexp2(rates * gaps[i]) : series_exp(rates * gaps[i], degree);
        decayed = decayed * decay + decay * own->arrivals[i];
        if (factors) sum += decayed * factors[i];
        else mixed[i] += decayed * scales;
    }
    AT(own->decayed + k) = decayed;
    return sum * scales;
}

/* Most components of a long mixture are so slow that a short series gives their decay over the `longest` gap. */
INLINE vec add_any_components(one_type_t *own, int64_t k, int count, const double *gaps, double longest, const double *factors) {
    const double fall = greatest_of(own->rates + k, LANES) * longest;
    if (fall < TINY_FALL) return add_components(own, k, count, gaps, TINY_DEGREE, factors);
    if (fall < SMALL_FALL) return add_components(own, k, count, gaps, SMALL_DEGREE, factors);
    if (fall < MILD_FALL) return add_components(own, k, count, gaps, MILD_DEGREE, factors);
    return add_components(own, k, count, gaps, ANY_DEGREE, factors);
}

FUNCTION void fill_mixture(one_type_t *own, int64_t n_components, int count, const double *gaps, double *column) {
    vec *mixed = (vec *)own->mixed;
    const double longest = greatest_of(gaps, count);
    for (int i = 0; i < padded(count); i++) mixed[i] = splat(0);
    for (int64_t k = 0; k < n_components; k += LANES) add_any_components(own, k, count, gaps, longest, NULL);
    for (int i = 0; i < count; i += LANES) AT(column + i) = totals(mixed + i);
}

/* Whether all that is asked is the gradient of a long mixture's slots, which then need no columns. */
INLINE int wants_only_gains(const bank_t *bank, const sweep_t *sweep) {
    return is_long_mixture(bank) && bank->n_slots > 1 && !bank->n_pieces && sweep->given && !sweep->hessian;
}

FUNCTION void add_gains(one_type_t *own, const track_t *track, const bank_t *bank, const sweep_t *sweep, int64_t at,
                        int count, const double *gaps) {
    double inverses[BLOCK];
    const double longest = greatest_of(gaps, count);
    for (int i = 0; i < count; i++) inverses[i] = 1 / sweep->given[at + i];
    for (int i = 0; track->scored && i < count; i++) inverses[i] = track->scored[at + i] ? inverses[i] : 0;
    for (int64_t k = 0; k < bank->n_components; k += LANES) {
        vec gains = add_any_components(own, k, count, gaps, longest, inverses);
        for (int lane = 0; lane < smaller(LANES, bank->n_components - k); lane++) sweep->gradient[k + lane] += gains[lane];
    }
}

INLINE void fill_own_columns(one_type_t *own, const bank_t *bank, int count, const double *gaps, double *columns) {
    if (is_long_mixture(bank) && bank->n_slots == 1) {
        fill_mixture(own, bank->n_components, count, gaps, columns);
        return;
    }
    for (int64_t k = 0; k < bank->n_components; k++) {
        const int64_t slot = bank->n_slots > 1 ? k : 0;
        fill_decays(gaps, own->rates[k], count, own->decays);
        if (bank->slopes) add_component(own, k, count, gaps, 1, bank->slopes[k], k > slot, columns + slot * COLUMN);
        else add_component(own, k, count, gaps, 0, 0, k > slot, columns + slot * COLUMN);
    }
}
