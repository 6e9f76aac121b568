"""Passes over a Hawkes process with a link. `src/nonlinear.h` states the sums; this file cuts them into tasks.

The cuts depend on the data alone and the parts are added in order, so results do not depend on the threads.
"""

import numpy as np

from pointproc._ext import sweep

from libc.math cimport exp
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from pointproc._ext cimport threads
from pointproc._ext.buffers cimport pointer


cdef extern from "nonlinear.h" nogil:
    enum:
        NODES, MOST_TERMS

    ctypedef struct spells_t:
        const double *lengths
        const uint8_t *flags
        const int32_t *pieces
        const int32_t *sources
        const int32_t *outcomes

    ctypedef struct rule_t:
        pass

    ctypedef struct model_t:
        int64_t link, n_types, n_terms, n_pieces, most_sources, n_inputs
        const double *rates
        const int32_t *sources
        const int32_t *n_sources
        const double *theta
        const double *scales
        const rule_t *rule
        double tolerance

    ctypedef struct job_t:
        int64_t begin, end, n_targets, order, stride, n_spells
        const double *state
        const int32_t *targets
        double *sums
        double *intensities
        double *integrals

    ctypedef struct waits_t:
        int64_t begin, end, n_changes
        const double *state
        const double *times
        const double *changes
        const int32_t *pieces
        double *waits

    ctypedef struct passes_t:
        int (*sweep)(const spells_t *, const model_t *, const job_t *) noexcept nogil
        int (*waits)(const spells_t *, const model_t *, const waits_t *) noexcept nogil

    const passes_t *nonlinear_passes(int index)
    int64_t n_weights(const model_t *model)
    int64_t state_size(const model_t *model)
    void enter(const spells_t *spells, const model_t *model, int64_t n, double *state)
    void leave(const spells_t *spells, const model_t *model, int64_t n, const double *falls, double *state)


cdef enum:
    LEAST_CHUNK = 1088  # spells: eight blocks
    MOST_CHUNKS = 64
    MOST_PARTIAL_SUMS = 1 << 22  # doubles, over all chunks
    GROUP = 12  # targets in a task, which share the work of laying panels


cdef struct tasks_t:
    const passes_t *passes
    const spells_t *spells
    model_t model
    job_t job
    waits_t waits
    const int64_t *cuts
    const double *states
    int64_t n_chunks


cdef int sweep_task(void *shared, int64_t index) noexcept nogil:
    """One chunk's sums for one group of targets."""
    cdef tasks_t *tasks = <tasks_t *>shared
    cdef int64_t chunk = index % tasks.n_chunks, first = index // tasks.n_chunks * GROUP
    cdef job_t job = tasks.job
    job.begin, job.end = tasks.cuts[chunk], tasks.cuts[chunk + 1]
    job.state = tasks.states + chunk * state_size(&tasks.model)
    job.targets += first
    job.n_targets = min(job.n_targets - first, GROUP)
    if job.intensities:
        job.intensities += first * job.n_spells
        job.integrals += first * job.n_spells
    job.sums += chunk * tasks.model.n_types * job.stride
    return tasks.passes.sweep(tasks.spells, &tasks.model, &job)


cdef int waits_task(void *shared, int64_t chunk) noexcept nogil:
    cdef tasks_t *tasks = <tasks_t *>shared
    cdef waits_t job = tasks.waits
    job.begin, job.end = tasks.cuts[chunk], tasks.cuts[chunk + 1]
    job.state = tasks.states + chunk * state_size(&tasks.model)
    return tasks.passes.waits(tasks.spells, &tasks.model, &job)


cdef class Passes:
    """Spells under a link, with fixed rates and sources. The arrays are those of `spells_t` and `model_t`."""

    cdef spells_t spells
    cdef model_t model
    cdef object arrays, cuts, states
    cdef int64_t n_spells, n_chunks, n_threads

    def __init__(self, spells, int64_t link, rates, sources, n_sources, int64_t n_inputs, int64_t n_pieces, rule,
                 int64_t n_threads):
        lengths, flags, pieces, events, outcomes = spells
        cdef int64_t n = len(lengths), n_types = len(n_sources)
        if not 0 < len(rates) <= MOST_TERMS:
            raise ValueError(f"Expected 1 to {MOST_TERMS} rates, but got {len(rates)}.")
        self.arrays, self.n_spells, self.n_threads = (spells, rates, sources, n_sources, rule), n, n_threads
        self.spells = spells_t(<double *>pointer(lengths, 8, n), <uint8_t *>pointer(flags, 1, n),
                               <int32_t *>pointer(pieces, 4, n), <int32_t *>pointer(events, 4, n),
                               <int32_t *>pointer(outcomes, 4, n))
        self.model.link, self.model.n_types, self.model.n_terms = link, n_types, len(rates)
        self.model.n_pieces, self.model.most_sources, self.model.n_inputs = n_pieces, sources.shape[1], n_inputs
        self.model.rates = <double *>pointer(rates, 8, len(rates))
        self.model.sources = <int32_t *>pointer(sources, 4, n_types * self.model.most_sources)
        self.model.n_sources = <int32_t *>pointer(n_sources, 4, n_types)
        self.model.rule = <rule_t *>pointer(rule, 8, sizeof(rule_t) // 8)
        self.n_chunks = max(min(n // LEAST_CHUNK, MOST_CHUNKS, MOST_PARTIAL_SUMS // (n_types * self.stride(2))), 1)
        self.cuts = np.arange(self.n_chunks + 1, dtype=np.int64) * n // self.n_chunks
        self.states = self.chunk_states()

    cdef int64_t stride(self, int64_t order) noexcept:
        cdef int64_t size = n_weights(&self.model)
        return 2 + (2 * size if order > 0 else 0) + (size * size if order > 1 else 0)

    cdef object chunk_states(self):
        """The state at each chunk's first spell."""
        cdef int64_t size = state_size(&self.model), chunk, n, k
        states = np.zeros(self.n_chunks * size)
        cdef double *state = <double *>pointer(states, 8, self.n_chunks * size)
        cdef const int64_t *cuts = <int64_t *>pointer(self.cuts, 8, self.n_chunks + 1)
        cdef double[MOST_TERMS] falls
        with nogil:
            for chunk in range(1, self.n_chunks):
                memcpy(state + size, state, 8 * size)
                state += size
                for n in range(cuts[chunk - 1], cuts[chunk]):
                    enter(&self.spells, &self.model, n, state)
                    for k in range(self.model.n_terms):
                        falls[k] = exp(-self.model.rates[k] * self.spells.lengths[n])
                    leave(&self.spells, &self.model, n, falls, state)
        return states

    cdef tasks_t tasks_for(self, theta, scales, double tolerance) except *:
        cdef tasks_t tasks
        tasks.passes = nonlinear_passes(sweep.instruction_sets().index(sweep.use()))
        tasks.spells, tasks.model, tasks.n_chunks = &self.spells, self.model, self.n_chunks
        tasks.model.theta = <double *>pointer(theta, 8, self.model.n_types * n_weights(&self.model))
        tasks.model.scales = <double *>pointer(scales, 8, self.model.n_types)
        tasks.model.tolerance = tolerance
        tasks.cuts = <int64_t *>pointer(self.cuts, 8, self.n_chunks + 1)
        tasks.states = <double *>pointer(self.states, 8, self.n_chunks * state_size(&self.model))
        return tasks

    def sums(self, theta, scales, targets, int64_t order, double tolerance, intensities=None, integrals=None):
        """[target, sum], as in `job_t`: for these distinct `targets`, and 0 for the others."""
        cdef tasks_t tasks = self.tasks_for(theta, scales, tolerance)
        parts = np.zeros((self.n_chunks, self.model.n_types, self.stride(order)))
        tasks.job.order, tasks.job.stride, tasks.job.n_targets = order, self.stride(order), len(targets)
        tasks.job.n_spells = self.n_spells
        tasks.job.targets = <int32_t *>pointer(targets, 4, len(targets))
        tasks.job.sums = <double *>pointer(parts, 8, parts.size, True)
        tasks.job.intensities = <double *>pointer(intensities, 8, self.n_spells * len(targets), True)
        tasks.job.integrals = <double *>pointer(integrals, 8, self.n_spells * len(targets), True)
        threads.run(sweep_task, &tasks, self.n_chunks * ((len(targets) + GROUP - 1) // GROUP), self.n_threads)
        return parts.sum(axis=0)

    def mean_waits(self, theta, scales, double tolerance, times, changes, pieces):
        """By spell, as in `waits_t`; NaN where none is wanted."""
        cdef tasks_t tasks = self.tasks_for(theta, scales, tolerance)
        waits = np.full(self.n_spells, np.nan)
        tasks.waits.times = <double *>pointer(times, 8, self.n_spells)
        tasks.waits.n_changes = len(changes)
        tasks.waits.changes = <double *>pointer(changes, 8, len(changes))
        tasks.waits.pieces = <int32_t *>pointer(pieces, 4, len(changes) + 1)
        tasks.waits.waits = <double *>pointer(waits, 8, self.n_spells, True)
        threads.run(waits_task, &tasks, self.n_chunks, self.n_threads)
        return waits
