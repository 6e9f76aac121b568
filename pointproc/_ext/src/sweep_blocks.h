/* What the sweeps share: blocks of events and their gaps. */

#define BLOCK 256
#define NEW_SEQUENCE 1e300 /* a gap after which nothing is left */
#define NO_TIME 1e-300     /* a gap in which nothing decays, and that is no tie */

INLINE void fetch_next_block(const void *block, int bytes) {
    for (int i = 0; i < bytes; i += 64) __builtin_prefetch((const char *)((uintptr_t)block + bytes + i));
}

/* The time since the previous event for `count` events from `at`, in a sweep that starts at `begin`.
 * Returns whether any two are tied. */
INLINE int fill_gaps(const track_t *track, int64_t begin, int64_t at, int count, double *restrict gaps) {
    const double *times = track->times + at;
    int first = at == begin;
    int64_t ties = 0;
    fetch_next_block(times, count * sizeof(double));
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
    for (int i = 0; i < count; i += LANES) AT(decays + i) = vexp2(AT(gaps + i) * (-rate * LOG2_E));
}

INLINE int64_t n_chosen(const sweep_t *sweep, int64_t j) { return sweep->chosen_start[j + 1] - sweep->chosen_start[j]; }

INLINE int is_wanted(const sweep_t *sweep, int64_t j) {
    return j >= sweep->first_target && j < sweep->end_target && (!sweep->hessian || n_chosen(sweep, j));
}
