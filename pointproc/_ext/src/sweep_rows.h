/* The sweep of all targets at once, over the rows of sweep_features.h. */

#define QUEUE 48 /* events that wait for a target's Hessian */
#define TILE 8
#define COPIES 8 /* of a narrow gradient, so that one event's sum does not wait for the last one's */

/* A target's events that are not yet in its value and its Hessian: their intensities, and their rows z. */
typedef struct {
    double lambda[QUEUE], *rows;
    int32_t count, size, stride, whole; /* size: chosen features; whole: they are all of them */
} queue_t;

typedef struct {
    const sweep_t *sweep;
    int64_t stride, spacing; /* spacing: from one copy of the gradient to the next, or 0 */
    int count; /* scored events in the block */
    double *rows, *theta, *gradient, *squares; /* the last three padded, from the first target on */
    queue_t *queues;
    int32_t targets[BLOCK], events[BLOCK];
    double lambda[BLOCK], inverse[BLOCK];
} scoring_t;

/* hessian += rows' rows, in tiles of TILE by LANES that stay in registers. */
INLINE void add_squares(const queue_t *queue, double *hessian) {
    const int64_t size = queue->size, stride = queue->stride;
    for (int64_t a = 0; a < size; a += TILE)
        for (int64_t b = 0; b < smaller(a + TILE, size); b += LANES) {
            vec tile[TILE];
            for (int i = 0; i < TILE; i++) tile[i] = splat(0);
            const double *z = queue->rows, *end = z + queue->count * stride;
            if (size - a > TILE / 2 + 1)
                for (; z < end; z += stride)
                    for (int i = 0; i < TILE; i++) tile[i] += AT(z + b) * z[a + i];
            else
                for (; z < end; z += stride)
                    for (int i = 0; i <= TILE / 2; i++) tile[i] += AT(z + b) * z[a + i];
            /* A vector that passes the end of a row adds zeros to the next; the last rows go entry by entry. */
#pragma GCC unroll 8
            for (int i = 0; i < TILE; i++) {
                int64_t at = (a + i) * size + b;
                if (at + LANES <= size * size) AT(hessian + at) += tile[i];
                else if (a + i < size)
                    for (int lane = 0; lane < size - b; lane++) hessian[at + lane] += tile[i][lane];
            }
        }
}

FUNCTION void flush(scoring_t *s, int64_t j) {
    const int64_t target = s->sweep->first_target + j;
    queue_t *queue = s->queues + j;
    for (int i = queue->count; i < padded(queue->count); i++) queue->lambda[i] = 1;
    s->sweep->value[target] += sum_of_logs(queue->lambda, queue->count);
    add_squares(queue, s->sweep->hessian + s->sweep->hessian_start[target]);
    for (int64_t a = 0; queue->whole && a < s->stride; a += LANES) {
        vec sum = AT(s->gradient + j * s->stride + a);
        for (int i = 0; i < queue->count; i++) sum += AT(queue->rows + i * queue->stride + a);
        AT(s->gradient + j * s->stride + a) = sum;
    }
    queue->count = 0;
}

INLINE void score_rows(scoring_t *s, int64_t at, const int64_t stride) {
    const sweep_t *sweep = s->sweep;
    const int count = s->count;
    const int32_t *targets = s->targets;
    const double *rows = s->rows, *theta = s->theta;
    for (int i = count; i < padded(count); i++) s->targets[i] = 0;
    if (sweep->given) {
        for (int i = 0; i < count; i++) s->lambda[i] = sweep->given[at + s->events[i]];
    } else {
        for (int i = 0; i < count; i += LANES) {
            vec dots[LANES];
#pragma GCC unroll 8
            for (int e = 0; e < LANES; e++) dots[e] = AT(rows + (i + e) * stride) * AT(theta + targets[i + e] * stride);
            for (int64_t a = LANES; a < stride; a += LANES)
#pragma GCC unroll 8
                for (int e = 0; e < LANES; e++)
                    dots[e] += AT(rows + (i + e) * stride + a) * AT(theta + targets[i + e] * stride + a);
            AT(s->lambda + i) = totals(dots);
        }
    }
    for (int i = count; i < padded(count); i++) s->lambda[i] = 1;
    if (sweep->intensity)
        for (int i = 0; i < count; i++) sweep->intensity[at + s->events[i]] = s->lambda[i];
    if (!sweep->given && !sweep->hessian) sweep->value[sweep->first_target] += sum_of_logs(s->lambda, count);
    if (!sweep->gradient) return;
    for (int i = 0; i < count; i += LANES) AT(s->inverse + i) = 1.0 / AT(s->lambda + i);
    double *gradient = s->gradient, *squares = s->squares;
    if (!sweep->hessian) {
        const int64_t spacing = s->spacing;
        for (unsigned i = 0; i < (unsigned)count; i++) {
            double inverse = s->inverse[i], *sum = gradient + i % COPIES * spacing + targets[i] * stride;
#pragma GCC unroll 4
            for (int64_t a = 0; a < stride; a += LANES) AT(sum + a) += AT(rows + i * stride + a) * inverse;
        }
        return;
    }
    queue_t *queues = s->queues;
    for (int i = 0; i < count; i++) {
        const int64_t j = targets[i];
        const double inverse = s->inverse[i], *x = rows + i * stride;
        queue_t *queue = queues + j;
        int waiting = queue->count++;
        double *z = queue->rows + waiting * queue->stride, *sum = gradient + j * stride;
        queue->lambda[waiting] = s->lambda[i];
        if (queue->whole) {
            for (int64_t a = 0; a < stride; a += LANES) AT(z + a) = AT(x + a) * inverse;
        } else if (squares) {
            for (int64_t a = 0; a < stride; a += LANES) {
                vec own = AT(x + a) * inverse;
                AT(sum + a) += own, AT(squares + j * stride + a) += own * own;
            }
        } else {
            const int32_t *chosen = sweep->chosen + sweep->chosen_start[sweep->first_target + j];
            for (int64_t a = 0; a < stride; a += LANES) AT(sum + a) += AT(x + a) * inverse;
            for (int a = 0, size = queue->size; a < size; a++) z[a] = x[chosen[a]] * inverse;
        }
        if (waiting == QUEUE - 1) flush(s, j);
    }
}

INLINE void keep_rows_of(const scoring_t *s, int64_t at, const int64_t width) {
    const design_t design = *s->sweep->design;
    const int64_t first_target = s->sweep->first_target, stride = s->stride;
    int64_t *places = s->sweep->places;
    const double *row = s->rows;
    for (int i = 0, count = s->count; i < count; i++, row += stride) {
        int64_t j = first_target + s->targets[i];
        keep(&design, j, places[j]++, at + s->events[i], row, 1, width);
    }
}

FUNCTION void keep_rows(const scoring_t *s, int64_t at, int64_t width) {
    switch (width) {
        case 2: keep_rows_of(s, at, 2); break;
        case 3: keep_rows_of(s, at, 3); break;
        case 4: keep_rows_of(s, at, 4); break;
        default: keep_rows_of(s, at, width);
    }
}

/* List the block's events that are scored, and give each its row. */
INLINE void pick(block_t *b, scoring_t *s, const uint8_t *wanted) {
    const int32_t *types = b->track->types + b->at;
    const uint8_t *scored = b->track->scored;
    if (!wanted) {
        memcpy(s->targets, types, (s->count = b->count) * sizeof(int32_t));
        return;
    }
    int count = 0, first_target = s->sweep->first_target;
    for (int i = 0, n = b->count; i < n; i++) {
        int takes = wanted[types[i]] & (!scored || scored[b->at + i]);
        b->offsets[i] = (((count + 1) & -takes) - 1) * b->stride;
        s->targets[count] = types[i] - first_target, s->events[count] = i;
        count += takes;
    }
    s->count = count;
}

FUNCTION void open_queues(scoring_t *s, scratch_t *scratch, int64_t width) {
    const sweep_t *sweep = s->sweep;
    int64_t n = sweep->end_target - sweep->first_target;
    int64_t chosen = sweep->chosen_start[sweep->end_target] - sweep->chosen_start[sweep->first_target];
    s->queues = take(scratch, n * sizeof(queue_t) / sizeof(double));
    double *rows = take(scratch, sweep->diagonal ? 0 : (chosen + n * TILE) * QUEUE);
    for (int64_t j = 0; j < n && !scratch->failed; j++) {
        int32_t size = sweep->diagonal ? 0 : n_chosen(sweep, sweep->first_target + j);
        int32_t stride = (size + TILE - 1) / TILE * TILE;
        s->queues[j] = (queue_t){{0}, rows, 0, size, stride, size == width && s->stride <= stride};
        rows += stride * QUEUE;
    }
}

FUNCTION void hand_over(scoring_t *s, int64_t width) {
    const sweep_t *sweep = s->sweep;
    for (int64_t j = 0, target = sweep->first_target; target < sweep->end_target; j++, target++) {
        if (sweep->hessian) flush(s, j);
        for (int copy = 0; copy < (s->spacing ? COPIES : 1); copy++)
            for (int64_t a = 0; a < width; a++)
                sweep->gradient[target * width + a] += s->gradient[copy * s->spacing + j * s->stride + a];
        for (int64_t a = 0; s->squares && a < n_chosen(sweep, target); a++)
            sweep->hessian[sweep->hessian_start[target] + a] +=
                s->squares[j * s->stride + sweep->chosen[sweep->chosen_start[target] + a]];
    }
}

FUNCTION int sweep_rows(const track_t *track, const bank_t *bank, const sweep_t *sweep) {
    const int64_t n = bank->n_types, width = row_start(bank, 1), overrun = (bank->n_slots - 1) * n + padded(n);
    const int64_t stride = padded(width > overrun ? width : overrun);
    const int64_t n_targets = sweep->end_target - sweep->first_target;
    scratch_t scratch = {0};
    block_t b;
    scoring_t s;
    uint8_t *wanted = take(&scratch, n / sizeof(double) + 1);
    int64_t n_wanted = 0;
    for (int64_t j = 0; wanted && j < n; j++) n_wanted += wanted[j] = is_wanted(sweep, j);
    if (!n_wanted) return release(&scratch);
    if (n_wanted == n && !track->scored) wanted = NULL;
    /* Blocks whose scored rows fill about half of a first-level cache. */
    const int length = smaller(BLOCK, (2048 * n / (stride * n_wanted) / 8 + 1) * 8);

    b.track = track, b.begin = sweep->begin, b.n_types = n, b.stride = stride;
    s.sweep = sweep, s.stride = stride, s.squares = NULL, s.queues = NULL;
    double *states = take(&scratch, bank->n_components * state_size(n));
    double *spare = take(&scratch, (length + 1) * stride + 2 * LANES);
    s.theta = take(&scratch, !sweep->theta ? 0 : n_targets * stride);
    s.spacing = !sweep->hessian && n_targets * stride <= 256 ? n_targets * stride : 0;
    s.gradient = take(&scratch, sweep->gradient ? n_targets * stride + COPIES * s.spacing : 0);
    if (sweep->hessian && sweep->diagonal) s.squares = take(&scratch, n_targets * stride);
    if (sweep->hessian) open_queues(&s, &scratch, width);
    if (scratch.failed) return release(&scratch);
    s.rows = spare + stride;
    for (int64_t j = 0; j < n_targets && sweep->theta; j++)
        memcpy(s.theta + j * stride, sweep->theta + (sweep->first_target + j) * width, width * sizeof(double));
    for (int i = 0; i < length; i++) b.offsets[i] = i * stride, s.events[i] = i;
    start_states(&b, bank, sweep->carry, states);

    for (b.at = sweep->begin; b.at < sweep->end; b.at += length) {
        b.count = smaller(length, sweep->end - b.at);
        b.ties = fill_gaps(track, b.begin, b.at, b.count, b.gaps);
        fetch_next_block(track->types + b.at, b.count * sizeof(int32_t));
        pick(&b, &s, wanted);
        fill_rows(&b, bank, sweep, states, s.rows);
        if (sweep->places) {
            keep_rows(&s, b.at, n_features(bank, 0));
            continue;
        }
        switch (stride / LANES) {
            case 1: score_rows(&s, b.at, LANES); break;
            case 2: score_rows(&s, b.at, 2 * LANES); break;
            case 3: score_rows(&s, b.at, 3 * LANES); break;
            default: score_rows(&s, b.at, stride);
        }
    }
    if (sweep->gradient) hand_over(&s, width);
    return release(&scratch);
}
