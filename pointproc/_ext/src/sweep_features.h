/* Rows of features for a block of events, with vectors along the sources. Every type excites every other. */

#define STRIP 4         /* vectors of the state that stay in registers */
#define MOST_NARROW_TYPES (32 * LANES)

typedef struct {
    const track_t *track;
    int64_t begin, at, n_types, stride; /* stride: doubles from one row to the next */
    int count, ties;
    double gaps[BLOCK], decays[BLOCK];
    int64_t offsets[BLOCK]; /* of each event's row; events that are not scored share the spare row before the first */
} block_t;

/* A component's state: `decayed`, `lagged` and `shown`, each padded(n_types) long, and then this. */
typedef struct {
    double anchor, growth;
    int64_t cursor;
} anchored_t;

static const double HOT_MIDDLE[2 * MOST_NARROW_TYPES] = {[MOST_NARROW_TYPES] = 1}, *const ONE_HOT = HOT_MIDDLE + MOST_NARROW_TYPES;

/* Few types: a strip of the state, from source `first` on, decays in registers from event to event. */
INLINE void strip_rows(const block_t *b, double *state, int64_t first, double scale, double slope, double *rows,
                       const int vectors, const int with_lags, const int plain, int adds) {
    const int32_t *types = b->track->types + b->at;
    const double *weights = b->track->weights;
    const int64_t apart = padded(b->n_types) / LANES;
    vec decayed[STRIP], lagged[STRIP], shown[STRIP], *kept = (vec *)(state + first);
    for (int v = 0; v < vectors; v++) decayed[v] = kept[v], lagged[v] = kept[apart + v], shown[v] = kept[2 * apart + v];
    for (int i = 0, count = b->count; i < count; i++) {
        double decay = b->decays[i], gap = b->gaps[i], *row = rows + first + b->offsets[i];
        const double *hot = ONE_HOT + first - types[i];
        for (int v = 0; v < vectors; v++) {
            vec now = decayed[v] * (decay * scale), own = AT(hot + v * LANES);
            if (with_lags) now += (lagged[v] = lagged[v] * decay + decayed[v] * (decay * gap)) * slope;
            if (plain || gap != 0) shown[v] = now;
            if (!plain && adds) AT(row + v * LANES) += shown[v];
            else AT(row + v * LANES) = shown[v];
            if (!plain && weights) own *= weights[b->at + i];
            decayed[v] = decayed[v] * decay + own;
        }
    }
    for (int v = 0; v < vectors; v++) kept[v] = decayed[v], kept[apart + v] = lagged[v], kept[2 * apart + v] = shown[v];
}

INLINE void strip_rows_of(const block_t *b, double *state, int64_t first, double scale, const double *slope, double *rows,
                          const int vectors, int adds) {
    int plain = !adds && !b->ties && !b->track->weights;
    if (slope && plain) strip_rows(b, state, first, scale, *slope, rows, vectors, 1, 1, 0);
    else if (slope) strip_rows(b, state, first, scale, *slope, rows, vectors, 1, 0, adds);
    else if (plain) strip_rows(b, state, first, scale, 0, rows, vectors, 0, 1, 0);
    else strip_rows(b, state, first, scale, 0, rows, vectors, 0, 0, adds);
}

FUNCTION void narrow_rows(block_t *b, double *state, double rate, double scale, const double *slope, double *rows, int adds) {
    fill_decays(b->gaps, rate, b->count, b->decays);
    for (int64_t first = 0; first < b->n_types; first += STRIP * LANES)
        switch (padded(b->n_types - first) / LANES) {
            case 1: strip_rows_of(b, state, first, scale, slope, rows, 1, adds); break;
            case 2: strip_rows_of(b, state, first, scale, slope, rows, 2, adds); break;
            case 3: strip_rows_of(b, state, first, scale, slope, rows, 3, adds); break;
            default: strip_rows_of(b, state, first, scale, slope, rows, STRIP, adds);
        }
}

/* Anchors lie on a grid of times, a power of two apart, over which the kernel falls by at most e^-256. */
INLINE double anchor_spacing(double rate) { return ldexp(1, ilogb(256 / rate)); }
INLINE double anchor_of(double time, double spacing) { return floor(time * (1 / spacing)) * spacing; }

/* Many types: the state holds its values at the anchor, so an event changes one entry of it. */
FUNCTION void wide_rows(block_t *b, double *state, double rate, double scale, const double *slope, double *rows, int adds) {
    const track_t *track = b->track;
    const int64_t size = padded(b->n_types);
    const double *times = track->times + b->at, spacing = anchor_spacing(rate), factor = slope ? *slope : 0;
    double *decayed = state, *lagged = state + size, anchors[BLOCK], ages[BLOCK], growths[BLOCK], falls[BLOCK];
    anchored_t *kept = (anchored_t *)(state + 3 * size), now = *kept;
    const double *weights = track->weights, *gaps = b->gaps;
    const int32_t *types = track->types;
    const int64_t at = b->at, *offsets = b->offsets;
    const int count = b->count;
    for (int i = 0; i < count; i++) ages[i] = times[i] - (anchors[i] = anchor_of(times[i], spacing));
    for (int i = count; i < padded(count); i++) ages[i] = 0;
    fill_decays(ages, -rate, count, growths);
    for (int i = 0; i < count; i += LANES) AT(falls + i) = 1.0 / AT(growths + i);
    for (int i = 0; i < count; i++) {
        const double gap = gaps[i], anchor = anchors[i];
        for (int64_t end = gap > 0 ? at + i : 0; now.cursor < end; now.cursor++) {
            int64_t type = types[now.cursor], first = type & -LANES;
            vec own = AT(ONE_HOT - (type - first)) * (weights ? weights[now.cursor] * now.growth : now.growth);
            AT(decayed + first) += own;
            if (slope) AT(lagged + first) -= own * (times[now.cursor - at] - now.anchor);
        }
        if (__builtin_expect(anchor > now.anchor || gap >= NEW_SEQUENCE, 0)) {
            /* The fall comes in two halves, since it may underflow where its product with the state does not. */
            double moved = anchor - now.anchor, half = gap >= NEW_SEQUENCE ? 0 : vexp(splat(-rate * moved / 2))[0];
            for (int64_t s = 0; s < size; s += LANES) {
                AT(decayed + s) = AT(decayed + s) * half * half;
                if (slope) AT(lagged + s) = AT(lagged + s) * half * half + AT(decayed + s) * moved;
            }
        }
        now.anchor = anchor, now.growth = growths[i];
        if (offsets[i] < 0) continue;
        double on_decayed = falls[i] * (scale + factor * ages[i]), on_lagged = falls[i] * factor, *row = rows + offsets[i];
        if (adds)
            for (int64_t s = 0; s < size; s += LANES) AT(row + s) += AT(decayed + s) * on_decayed;
        else
#pragma GCC unroll 4
            for (int64_t s = 0; s < size; s += LANES) AT(row + s) = AT(decayed + s) * on_decayed;
        for (int64_t s = 0; slope && s < size; s += LANES) AT(row + s) += AT(lagged + s) * on_lagged;
    }
    *kept = now;
}

INLINE int is_narrow(int64_t n_types) { return n_types <= MOST_NARROW_TYPES; }
INLINE int64_t state_size(int64_t n_types) { return 3 * padded(n_types) + padded(sizeof(anchored_t) / sizeof(double)); }

FUNCTION void start_states(const block_t *b, const bank_t *bank, const double *carry, double *states) {
    const int64_t n = b->n_types, size = padded(n);
    const double time = b->track->times[b->begin];
    for (int64_t k = 0; k < bank->n_components; k++, carry += 2 * n) {
        double *state = states + k * state_size(n);
        double anchor = is_narrow(n) ? time : anchor_of(time, anchor_spacing(bank->rates[k]));
        double growth = exp(bank->rates[k] * (time - anchor));
        for (int64_t s = 0; s < n; s++) {
            state[s] = carry[s] * growth;
            state[size + s] = bank->slopes ? (carry[n + s] - carry[s] * (time - anchor)) * growth : 0;
        }
        *(anchored_t *)(state + 3 * size) = (anchored_t){anchor, growth, b->begin};
    }
}

/* A slot's last vector runs over into the next slot with zeros, so slots are filled in order. */
FUNCTION void fill_rows(block_t *b, const bank_t *bank, const sweep_t *sweep, double *states, double *rows) {
    const int64_t n = b->n_types;
    for (int64_t k = 0; k < bank->n_components; k++) {
        int adds = bank->n_slots == 1 && k;
        double *state = states + k * state_size(n), *slot = rows + (adds ? 0 : k * n), scale = bank->scales[k];
        const double *slope = bank->slopes ? bank->slopes + k : NULL;
        (is_narrow(n) ? narrow_rows : wide_rows)(b, state, bank->rates[k], scale, slope, slot, adds);
    }
    for (int64_t i = 0, width = bank->n_slots * n; bank->features && i < b->count; i++)
        if (b->offsets[i] >= 0) copy(rows + b->offsets[i], bank->features + (b->at + i) * width, width);
    if (sweep->places) return;
    const track_t *track = b->track;
    double *baseline = rows + bank->n_slots * n;
    if (!track->pieces && !track->levels) {
        for (int i = 0, count = b->count; i < count; i++) baseline[b->offsets[i]] = 1;
        return;
    }
    for (int i = 0; i < b->count; i++) {
        for (int64_t piece = 0; piece < bank->n_pieces; piece++) baseline[b->offsets[i] + piece] = 0;
        baseline[b->offsets[i] + (track->pieces ? track->pieces[b->at + i] : 0)] =
            track->levels ? track->levels[b->at + i] : 1;
    }
}
