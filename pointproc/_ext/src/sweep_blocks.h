/* What the sweeps share: blocks of events and their gaps. */

#define BLOCK 256
#define NEW_SEQUENCE 1e300 /* a gap after which nothing is left */
#define NO_TIME 1e-300     /* a gap in which nothing decays, and that is no tie */

/* The time since the previous event for `count` events from `at`, in a sweep that starts at `begin`.
 * Returns whether any two are tied. */
INLINE int fill_gaps(const track_t *track, int64_t begin, int64_t at, int count, double *restrict gaps) {
    const double *times = track->times + at;
    int first = at == begin;
    int64_t ties = 0;
    for (int i = 0; i < count; i += 8) __builtin_prefetch((const char *)((uintptr_t)(times + i) + 8 * BLOCK));
    for (int i = 0; i < count; i += 16) __builtin_prefetch((const char *)((uintptr_t)(track->types + at + i) + 4 * BLOCK));
    gaps[0] = NO_TIME;
    if (track->sequences) {
        const int32_t *sequences = track->sequences + at;
        for (int i = first; i < count; i++) {
            double gap = times[i] - times[i - 1];
            gaps[i] = sequences[i] == sequences[i - 1] ? gap : NEW_SEQUENCE;
        }
    } else {
        for (int i = first; i < count; i++) gaps[i] = times[i] - times[i - 1];
    }
    for (int i = count; i < padded(count); i++) gaps[i] = NO_TIME;
    for (int i = 0; i < padded(count); i++) ties |= gaps[i] == 0;
    return ties != 0;
}

INLINE void fill_decays(const double *gaps, double rate, int count, double *decays) {
    for (int i = 0; i < count; i += LANES) AT(decays + i) = vexp(AT(gaps + i) * -rate);
}

INLINE int64_t n_chosen(const sweep_t *sweep, int64_t j) { return sweep->chosen_start[j + 1] - sweep->chosen_start[j]; }

INLINE int is_wanted(const sweep_t *sweep, int64_t j) {
    return j >= sweep->first_target && j < sweep->end_target && (!sweep->hessian || n_chosen(sweep, j));
}

FUNCTION void moments(const track_t *track, const moments_t *job) {
    double lags[BLOCK], weights[BLOCK], terms[3][BLOCK], *outputs[3] = {job->decayed, job->lagged, job->spent};
    const double rate = job->rate, *until = job->until;
    for (int64_t at = job->begin; at < job->end; at += BLOCK) {
        int count = smaller(BLOCK, job->end - at);
        const double *times = track->times + at;
        if (track->sequences)
            for (int i = 0; i < count; i++) lags[i] = until[track->sequences[at + i]] - times[i];
        else
            for (int i = 0; i < count; i++) lags[i] = until[0] - times[i];
        if (track->weights)
            memcpy(weights, track->weights + at, count * sizeof(double));
        else
            for (int i = 0; i < count; i++) weights[i] = 1;
        for (int i = count; i < padded(count); i++) lags[i] = weights[i] = 0;
        vec sums[3] = {splat(0), splat(0), splat(0)};
        for (int i = 0; i < count; i += LANES) {
            vec lag = choose(AT(lags + i) > 0.0, AT(lags + i), splat(0)), power, rest = split_exp(lag * -rate, &power);
            vec decayed = AT(weights + i) * (power + power * rest);
            sums[0] += AT(terms[0] + i) = decayed;
            sums[1] += AT(terms[1] + i) = decayed * lag;
            sums[2] += AT(terms[2] + i) = AT(weights + i) * ((1.0 - power) - power * rest);
        }
        const int32_t *types = track->types + at;
        for (int m = 0; m < 3; m++) {
            if (outputs[m] && !job->by_type) outputs[m][0] += total(sums[m]);
            if (outputs[m] && job->by_type)
                for (int i = 0; i < count; i++) outputs[m][types[i]] += terms[m][i];
        }
    }
}
