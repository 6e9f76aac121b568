/* Writing the features into a design, and the sweep that reads them there. */

/* An event of target j, whose `width` features lie `across` apart from x on. */
INLINE void keep(const design_t *design, int64_t j, uint64_t place, int64_t event, const double *x, const int64_t across,
                 const int64_t width) {
    double *tile = design->tiles + design->tile_start[j] + place / TILE_EVENTS * TILE_EVENTS * width + place % TILE_EVENTS;
#pragma GCC unroll 4
    for (int64_t a = 0; a < width; a++) tile[a * TILE_EVENTS] = x[a * across];
    design->events[design->event_start[j] + place] = event;
}

FUNCTION void keep_columns(const track_t *track, const sweep_t *sweep, const batch_t *b, int64_t width) {
    const design_t design = *sweep->design;
    const int64_t j = b->target, at = b->at;
    const int count = b->count;
    int64_t place = sweep->places[j];
    if (width == 1 && !(track->scored && memchr(track->scored + at, 0, count))) { /* then the tiles are one column */
        int32_t *events = design.events + design.event_start[j] + place;
        copy(design.tiles + design.tile_start[j] + place, b->x, count);
        for (int i = 0; i < count; i++) events[i] = (int32_t)at + i;
        place += count;
    } else {
        for (int i = 0; i < count; i++)
            if (!track->scored || track->scored[at + i]) keep(&design, j, place++, at + i, b->x + i, COLUMN, width);
    }
    sweep->places[j] = place;
}

FUNCTION int sweep_design(const track_t *track, const bank_t *bank, const sweep_t *sweep) {
    const design_t *design = sweep->design;
    scratch_t scratch = {0};
    scorer_t scorer = start_scorer(&scratch, track, bank, sweep);
    for (int64_t j = sweep->first_target; j < sweep->end_target && !scratch.failed; j++) {
        const int64_t width = n_features(bank, j), count = design->event_start[j + 1] - design->event_start[j];
        const int64_t blocks = is_wanted(sweep, j) ? (count + BLOCK - 1) / BLOCK : 0;
        const int64_t end = blocks * (sweep->part + 1) / sweep->n_parts * BLOCK;
        for (int64_t place = blocks * sweep->part / sweep->n_parts * BLOCK; place < end; place += BLOCK) {
            const int32_t *events = design->events + design->event_start[j] + place;
            const double *tiles = design->tiles + design->tile_start[j] + place * width;
            batch_t batch = {j, smaller(BLOCK, count - place), 1, events[0], events, tiles, TILE_EVENTS, TILE_EVENTS * width};
            if (events[batch.count - 1] - events[0] == batch.count - 1) batch.events = NULL;
            score(&scorer, &batch);
        }
    }
    return release(&scratch);
}
