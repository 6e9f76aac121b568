/* What events leave at a later time, and what they have spent by then: the sums of `moments_t`. */

#define WHOLE 50         /* rate times lag, from which a kernel's integral is whole to the last digit */
#define NEGLIGIBLE 1e-18 /* of a sum */
#define SERIES_TERMS 14  /* which give exp(-x) to the last digit up to x = SERIES_REACH */
#define SERIES_REACH 0.5

typedef struct {
    int64_t at;
    int count;
    double lags[BLOCK], weights[BLOCK]; /* padded with the last lag, and no weight */
} lags_t;

INLINE void fill_weights(lags_t *b, const track_t *track) {
    if (track->weights) copy(b->weights, track->weights + b->at, b->count);
    else for (int i = 0; i < b->count; i += LANES) AT(b->weights + i) = splat(1);
    for (int i = b->count; i < padded(b->count); i++) b->weights[i] = 0;
}

INLINE void fill_lags(lags_t *b, const track_t *track, const double *until) {
    const double *times = track->times + b->at;
    const int32_t *sequences = track->sequences ? track->sequences + b->at : NULL;
    const int count = b->count;
    if (sequences && sequences[0] != sequences[count - 1]) {
        for (int i = 0; i < count; i++) b->lags[i] = until[sequences[i]] - times[i];
    } else {
        const double time = until[sequences ? sequences[0] : 0];
        for (int i = 0; i < count; i++) b->lags[i] = time - times[i];
    }
    for (int i = count; i < padded(count); i++) b->lags[i] = b->lags[count - 1];
    for (int i = 0; i < count; i += LANES) AT(b->lags + i) = at_least(AT(b->lags + i), splat(0));
}

/* Each event's terms, in the order of the outputs of `moments_t`, and their sums. */
INLINE void fill_terms(const lags_t *b, double rate, double terms[3][BLOCK], vec sums[3]) {
    sums[0] = sums[1] = sums[2] = splat(0);
    for (int i = 0; i < b->count; i += LANES) {
        vec lag = AT(b->lags + i), power, rest = split_exp2(lag * (-rate * LOG2_E), &power);
        vec decayed = AT(b->weights + i) * (power + power * rest);
        sums[0] += AT(terms[0] + i) = decayed;
        sums[1] += AT(terms[1] + i) = decayed * lag;
        sums[2] += AT(terms[2] + i) = AT(b->weights + i) * ((1.0 - power) - power * rest);
    }
}

INLINE void add_by_type(const lags_t *b, const track_t *track, const double *terms, double *sums) {
    for (int i = 0; i < b->count; i++) sums[track->types[b->at + i]] += terms[i];
}

FUNCTION void moments(const track_t *track, const moments_t *job) {
    double terms[3][BLOCK], *outputs[3] = {job->decayed, job->lagged, job->spent};
    lags_t b;
    for (b.at = job->begin; b.at < job->end; b.at += BLOCK) {
        b.count = smaller(BLOCK, job->end - b.at);
        const int64_t last = b.at + b.count - 1;
        /* Far from the edge of a long sequence's window, kernels have not begun or are whole. */
        if (!job->decayed && track->sequences && track->sequences[b.at] == track->sequences[last]) {
            const double until = job->until[track->sequences[last]];
            if (track->times[b.at] >= until) continue;
            if (job->rate * (until - track->times[last]) > WHOLE) {
                fill_weights(&b, track);
                if (job->by_type) add_by_type(&b, track, b.weights, job->spent);
                else job->spent[0] += sum_of(b.weights, b.count);
                continue;
            }
        }
        vec sums[3];
        fill_weights(&b, track);
        fill_lags(&b, track, job->until);
        fill_terms(&b, job->rate, terms, sums);
        for (int m = 0; m < 3; m++) {
            if (outputs[m] && job->by_type) add_by_type(&b, track, terms[m], outputs[m]);
            if (outputs[m] && !job->by_type) outputs[m][0] += total(sums[m]);
        }
    }
}

/* series[m] is the sum of weight (-(lag - least) / range)^m / m!. Returns the sum of the weights' sizes. */
INLINE double fill_series(const lags_t *b, double least, double range, double *series) {
    vec sums[SERIES_TERMS] = {0}, size = splat(0);
    const double scale = range > 1e-300 ? 1 / range : 0;
    for (int i = 0; i < b->count; i += LANES) {
        vec term = AT(b->weights + i), x = (least - AT(b->lags + i)) * scale, square = x * x;
        size += absolute(term);
#pragma GCC unroll 7
        for (int m = 0; m < SERIES_TERMS; m += 2, term *= square) sums[m] += term, sums[m + 1] += term * x;
    }
    double factorial = 1;
    for (int m = 0; m < SERIES_TERMS; factorial *= ++m) series[m] = total(sums[m]) / factorial;
    return total(size);
}

/* The blocks come latest first. For a slow rate, one series in the lags serves; a fast one has soon left nothing. */
FUNCTION int mixture_moments(const track_t *track, const moments_t *job, const double *given, int64_t n, int64_t spacing) {
    scratch_t scratch = {0};
    double *rates = take(&scratch, n), *decayed = take(&scratch, n), *spent = take(&scratch, n);
    if (scratch.failed) return release(&scratch);
    memcpy(rates, given, n * sizeof(double));
    double series[SERIES_TERMS], terms[3][BLOCK];
    lags_t b;
    for (int64_t end = job->end; end > job->begin; end = b.at) {
        b.count = smaller(BLOCK, end - job->begin), b.at = end - b.count;
        fill_weights(&b, track);
        fill_lags(&b, track, job->until);
        const double least = least_of(b.lags, b.count), range = greatest_of(b.lags, b.count) - least;
        const double size = fill_series(&b, least, range, series);
        for (int64_t k = 0; k < n; k += LANES) {
            vec x = AT(rates + k) * range, power, rest = split_exp(AT(rates + k) * -least, &power), change = splat(0);
            const vec fall = power + power * rest;
            const mask is_direct = (x > SERIES_REACH) & (fall * size > absolute(AT(decayed + k)) * NEGLIGIBLE);
            x = choose(x > SERIES_REACH, splat(0), x);
            for (int m = SERIES_TERMS - 1; m; m--) change = (change + series[m]) * x;
            vec left = fall * (series[0] + change), gone = series[0] * ((1.0 - power) - power * rest) - fall * change;
            for (int lane = 0; lane < LANES; lane++) {
                if (!is_direct[lane]) continue;
                vec sums[3];
                fill_terms(&b, rates[k + lane], terms, sums);
                left[lane] = total(sums[0]), gone[lane] = total(sums[2]);
            }
            AT(decayed + k) += left, AT(spent + k) += gone;
        }
    }
    for (int64_t k = 0; k < n; k++) {
        if (job->decayed) job->decayed[k * spacing] += decayed[k];
        if (job->spent) job->spent[k * spacing] += spent[k];
    }
    return release(&scratch);
}
