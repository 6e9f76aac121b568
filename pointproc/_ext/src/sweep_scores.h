/* The value, gradient and Hessian of one target, with vectors along a batch of its events. */

#define COLUMN (BLOCK + 8) /* doubles from one column to the next; a power of two would crowd the cache's sets */
#define MOST_NARROW 5      /* weights whose Hessian stays in registers */
#define AHEAD 16384        /* bytes by which a design is fetched before it is read */
#define SQUARE 3           /* columns on each side of a tile of a wider Hessian */

enum { VALUE, GRADIENT, HESSIAN };

/* Up to BLOCK events of a target. Feature a of its event i is x[a * across + i / TILE_EVENTS * along + i % TILE_EVENTS]. */
typedef struct {
    int64_t target;
    int count, all_scored;
    int64_t at;            /* without `events`, they are those of the track from here on */
    const int32_t *events;
    const double *x;
    int64_t across, along;
} batch_t;

typedef struct {
    const track_t *track;
    const bank_t *bank;
    const sweep_t *sweep;
    double *baseline, *z;       /* columns: the baseline's features; all features over lambda */
    double *lambda, *sums;      /* by event; by weight, a vector each */
    int64_t *counted;           /* by event: all bits set if it is scored */
    int n_counted;              /* if `counted` is so many events and then padding, that number; else -1 */
} scorer_t;

FUNCTION scorer_t start_scorer(scratch_t *scratch, const track_t *track, const bank_t *bank, const sweep_t *sweep) {
    const int64_t width = bank->n_slots * sweep->most_sources + bank->n_pieces, n_z = sweep->hessian ? width : 0;
    scorer_t s = {track, bank, sweep, .n_counted = -1};
    if (sweep->places || !(s.baseline = take(scratch, (bank->n_pieces + 2 + n_z) * COLUMN + width * LANES))) return s;
    s.lambda = s.baseline + bank->n_pieces * COLUMN, s.counted = (int64_t *)(s.lambda + COLUMN);
    s.z = s.lambda + 2 * COLUMN, s.sums = s.z + n_z * COLUMN;
    for (int i = 0; i < BLOCK; i++) s.baseline[i] = 1;
    return s;
}

INLINE int64_t event_at(const batch_t *b, int i) { return b->events ? b->events[i] : b->at + i; }

INLINE void gather(const batch_t *b, const double *by_event, double *column) {
    if (b->events) for (int i = 0; i < b->count; i++) column[i] = by_event[b->events[i]];
    else copy(column, by_event + b->at, b->count);
}

INLINE void scatter(const batch_t *b, const double *column, double *by_event) {
    if (b->events) for (int i = 0; i < b->count; i++) by_event[b->events[i]] = column[i];
    else copy(by_event + b->at, column, b->count);
}

INLINE void fill_baseline(scorer_t *s, const batch_t *b) {
    const int32_t *pieces = s->track->pieces;
    const double *levels = s->track->levels;
    if (pieces) {
        memset(s->baseline, 0, s->bank->n_pieces * COLUMN * sizeof(double));
        for (int i = 0; i < b->count; i++)
            s->baseline[(int64_t)pieces[event_at(b, i)] * COLUMN + i] = levels ? levels[event_at(b, i)] : 1;
    } else if (levels) {
        gather(b, levels, s->baseline);
    }
}

INLINE void fill_counted(scorer_t *s, const batch_t *b) {
    const uint8_t *restrict scored = b->all_scored ? NULL : s->track->scored + b->at;
    int64_t *restrict counted = s->counted;
    const int count = b->count;
    if (!scored && s->n_counted == count) return;
    for (int i = 0; i < count; i++) counted[i] = scored ? -(int64_t)(scored[i] != 0) : -1;
    for (int i = count; i < padded(count); i++) counted[i] = 0;
    s->n_counted = scored ? -1 : count;
}

/* Fetch the a-th vector from `ahead`, if it begins a cache line. Two loops take turns, so that memory is never idle. */
INLINE void fetch_line(uintptr_t ahead, uint64_t a, const int turn) {
    const unsigned per_line = TILE_EVENTS / LANES;
    if (a % (2 * per_line) == turn * per_line) __builtin_prefetch((const char *)(ahead + sizeof(vec) * a), 0, 2);
}

/* One pass for lambda, its logs and the gradient. With constant numbers of features and pieces, all sums are registers.
 * Then `narrow` gets the Hessian's lower triangle, row after row; else the pass leaves the columns z.
 * A plain batch has whole vectors of scored events, a constant baseline, and lambda from theta. */
INLINE void score_pass(scorer_t *s, const batch_t *b, const int64_t n_features, const int64_t n_pieces, const int order,
                       const int is_plain, double *narrow) {
    const sweep_t *sweep = s->sweep;
    const int64_t width = n_features + n_pieces, row = row_start(s->bank, b->target), across = b->across, along = b->along;
    const double *restrict theta = sweep->given ? NULL : sweep->theta + row, *features = b->x, *baseline = s->baseline;
    const int64_t *counted = s->counted;
    double *restrict lambdas = s->lambda, *restrict columns = s->z;
    vec few_sums[MOST_NARROW], z[MOST_NARROW], squares[MOST_NARROW * (MOST_NARROW + 1) / 2];
    vec *sums = narrow ? few_sums : (vec *)s->sums;
    logs_t logs = no_logs();
    uintptr_t ahead = (uintptr_t)features + AHEAD;
    for (int64_t a = 0; order >= GRADIENT && a < width; a++) sums[a] = splat(0);
    for (int a = 0; narrow && order == HESSIAN && a < width * (width + 1) / 2; a++) squares[a] = splat(0);
#define BASELINE(a) (is_plain ? splat(1) : (vec)AT(baseline + (a) * COLUMN + i))
    for (unsigned i = 0, count = b->count; i < count; i += LANES) {
        const double *x = features + i / TILE_EVENTS * along + i % TILE_EVENTS;
        const mask is_counted = is_plain ? ~(mask){0} : (mask)AT(counted + i);
        if (is_plain || theta) {
            vec even = BASELINE(0) * theta[n_features], odd = splat(0);
            for (int64_t a = 1; a < n_pieces; a++) even += BASELINE(a) * theta[n_features + a];
            if (n_features % 2) even += AT(x) * theta[0];
            for (int64_t a = n_features % 2; a < n_features; a += 2) {
                even += AT(x + a * across) * theta[a], odd += AT(x + (a + 1) * across) * theta[a + 1];
                fetch_line(ahead, a & -2, 0);
            }
            if (n_features > 1) even += odd;
            AT(lambdas + i) = even;
        }
        const vec lambda = choose(is_counted, AT(lambdas + i), splat(1));
        add_logs(&logs, lambda);
        if (order == VALUE) continue;
        const vec inverse = (vec)(is_counted & (mask)(1.0 / lambda));
#define ADD_FEATURE(a, feature) \
        do { \
            vec own = (feature) * inverse; \
            sums[a] += own; \
            if (order == HESSIAN) *(narrow ? z + (a) : &AT(columns + (a) * COLUMN + i)) = own; \
        } while (0)
#pragma GCC unroll 4
        for (int64_t a = 0; a < n_features; a++) {
            ADD_FEATURE(a, AT(x + a * across));
            fetch_line(ahead, a, 1);
        }
        ahead += sizeof(vec) * n_features;
        for (int64_t a = 0; a < n_pieces; a++) ADD_FEATURE(n_features + a, BASELINE(a));
        if (!narrow || order != HESSIAN) continue;
#pragma GCC unroll 5
        for (int a = 0; a < width; a++)
#pragma GCC unroll 5
            for (int c = 0; c <= a; c++) squares[a * (a + 1) / 2 + c] += z[a] * z[c];
    }
    if (theta) sweep->value[b->target] += total_of_logs(&logs);
    for (int64_t a = 0; order >= GRADIENT && a < width; a++) sweep->gradient[row + a] += total(sums[a]);
    for (int a = 0; narrow && order == HESSIAN && a < width * (width + 1) / 2; a++) narrow[a] = total(squares[a]);
}

INLINE void score_pass_of(scorer_t *s, const batch_t *b, const int64_t n_features, const int64_t n_pieces, const int is_plain,
                          double *narrow) {
    if (s->sweep->hessian) score_pass(s, b, n_features, n_pieces, HESSIAN, is_plain, narrow);
    else if (s->sweep->gradient) score_pass(s, b, n_features, n_pieces, GRADIENT, is_plain, narrow);
    else score_pass(s, b, n_features, n_pieces, VALUE, is_plain, narrow);
}

INLINE void score_narrow(scorer_t *s, const batch_t *b, const int64_t n_features, double *squares) {
    if (s->n_counted == BLOCK && !s->track->levels && !s->sweep->given) score_pass_of(s, b, n_features, 1, 1, squares);
    else score_pass_of(s, b, n_features, 1, 0, squares);
}

/* Add the products of the chosen columns z from a on with those from c on. Past the last column it stands in again. */
INLINE void add_square(const double *z, int count, const int32_t *chosen, int64_t size, int64_t a, int64_t c, double *hessian) {
    const double *left[SQUARE], *right[SQUARE];
    vec tile[SQUARE][SQUARE] = {0};
    for (int m = 0; m < SQUARE; m++) {
        left[m] = z + (int64_t)chosen[smaller(a + m, size - 1)] * COLUMN;
        right[m] = z + (int64_t)chosen[smaller(c + m, size - 1)] * COLUMN;
    }
    for (int i = 0; i < count; i += LANES)
        for (int m = 0; m < SQUARE; m++)
            for (int n = 0; n < (a == c ? m + 1 : SQUARE); n++) tile[m][n] += AT(left[m] + i) * AT(right[n] + i);
    for (int m = 0; m < SQUARE; m++)
        for (int n = 0; n < (a == c ? m + 1 : SQUARE); n++)
            if (a + m < size) hessian[(a + m) * size + c + n] += total(tile[m][n]);
}

INLINE double sum_of_squares(const double *z, int count) {
    vec sum = splat(0);
    for (int i = 0; i < count; i += LANES) sum += AT(z + i) * AT(z + i);
    return total(sum);
}

INLINE void add_hessian(const scorer_t *s, const batch_t *b, const double *narrow) {
    const sweep_t *sweep = s->sweep;
    const int32_t *chosen = sweep->chosen + sweep->chosen_start[b->target];
    const int64_t size = n_chosen(sweep, b->target);
    double *hessian = sweep->hessian + sweep->hessian_start[b->target];
    if (narrow) {
        for (int64_t a = 0; a < size; a++)
            for (int64_t c = sweep->diagonal ? a : 0; c <= a; c++) {
                int64_t low = smaller(chosen[a], chosen[c]), high = chosen[a] + chosen[c] - low;
                hessian[sweep->diagonal ? a : a * size + c] += narrow[high * (high + 1) / 2 + low];
            }
    } else if (sweep->diagonal) {
        for (int64_t a = 0; a < size; a++) hessian[a] += sum_of_squares(s->z + (int64_t)chosen[a] * COLUMN, b->count);
    } else {
        for (int64_t a = 0; a < size; a += SQUARE) {
            for (int64_t c = 0; c < a; c += SQUARE) add_square(s->z, b->count, chosen, size, a, c, hessian);
            add_square(s->z, b->count, chosen, size, a, a, hessian);
        }
    }
}

FUNCTION void score(scorer_t *s, const batch_t *b) {
    const sweep_t *sweep = s->sweep;
    const int64_t n = n_features(s->bank, b->target), n_pieces = s->bank->n_pieces;
    double squares[MOST_NARROW * (MOST_NARROW + 1) / 2], *narrow = squares;
    fill_baseline(s, b);
    fill_counted(s, b);
    if (sweep->given) gather(b, sweep->given, s->lambda);
    switch (n_pieces == 1 ? n : 0) {
        case 1: score_narrow(s, b, 1, squares); break;
        case 2: score_narrow(s, b, 2, squares); break;
        case 3: score_narrow(s, b, 3, squares); break;
        case 4: score_narrow(s, b, 4, squares); break;
        default: score_pass_of(s, b, n, n_pieces, 0, narrow = NULL);
    }
    if (sweep->intensity) scatter(b, s->lambda, sweep->intensity);
    if (sweep->hessian) add_hessian(s, b, narrow);
}
