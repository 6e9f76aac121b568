"""The Kalman filter and smoother of a Matern process, with Gaussian sites exp(-tau f^2 / 2 + nu f).

Time is scaled so that the covariance decays as exp(-r). The state (f, (d/dr + 1) f, (d/dr + 1)^2 f) moves over a gap r
by A = exp(r F) = exp(-r) [[1, r, r^2 / 2], [0, 1, r], [0, 0, 1]]. Rougher processes leave the last entries at 0.

`steps[k]` is (r, exp(-r)) from point k - 1 to point k, `prior` is the stationary covariance, and `drop[k]` is the
prior less the covariance at point k given the earlier sites. Smoothing is by the adjoint recursions, so that no
matrix is inverted and tau may be 0.
"""

cdef struct Vec:
    double a, b, c

cdef struct Mat:  # by rows
    Vec a, b, c


cdef inline double dot(Vec x, Vec y) noexcept nogil:
    return x.a * y.a + x.b * y.b + x.c * y.c

cdef inline Vec add(Vec x, double k, Vec y) noexcept nogil:
    return Vec(x.a + k * y.a, x.b + k * y.b, x.c + k * y.c)

cdef inline Vec apply(Mat m, Vec x) noexcept nogil:
    return Vec(dot(m.a, x), dot(m.b, x), dot(m.c, x))

cdef inline Mat transpose(Mat m) noexcept nogil:
    return Mat(Vec(m.a.a, m.b.a, m.c.a), Vec(m.a.b, m.b.b, m.c.b), Vec(m.a.c, m.b.c, m.c.c))

cdef inline Mat times(Mat x, Mat y) noexcept nogil:
    y = transpose(y)
    return Mat(apply(y, x.a), apply(y, x.b), apply(y, x.c))

cdef inline Mat minus(Mat x, Mat y) noexcept nogil:
    return Mat(add(x.a, -1, y.a), add(x.b, -1, y.b), add(x.c, -1, y.c))

cdef inline Mat zero() noexcept nogil:
    return Mat(Vec(0, 0, 0), Vec(0, 0, 0), Vec(0, 0, 0))

cdef inline Vec forward(const double *step, Vec x) noexcept nogil:  # A x
    cdef double r = step[0], e = step[1]
    return Vec(e * (x.a + r * (x.b + 0.5 * r * x.c)), e * (x.b + r * x.c), e * x.c)

cdef inline Vec backward(const double *step, Vec x) noexcept nogil:  # A' x
    cdef double r = step[0], e = step[1]
    return Vec(e * x.a, e * (x.b + r * x.a), e * (x.c + r * (x.b + 0.5 * r * x.a)))

cdef inline Mat forward_rows(const double *step, Mat m) noexcept nogil:  # m A'
    return Mat(forward(step, m.a), forward(step, m.b), forward(step, m.c))

cdef inline Mat backward_rows(const double *step, Mat m) noexcept nogil:  # m A
    return Mat(backward(step, m.a), backward(step, m.b), backward(step, m.c))

cdef inline Mat update_rows(Mat m, double w, Vec p) noexcept nogil:  # m L, where L = I - w p (1, 0, 0)
    m.a.a -= w * dot(m.a, p)
    m.b.a -= w * dot(m.b, p)
    m.c.a -= w * dot(m.c, p)
    return m

cdef inline Mat absorb(Mat adjoint, double w, Vec p) noexcept nogil:  # L' adjoint L + w at (0, 0)
    adjoint = update_rows(transpose(update_rows(adjoint, w, p)), w, p)
    adjoint.a.a += w
    return adjoint

cdef inline Mat load(const double *at) noexcept nogil:
    return (<const Mat *> at)[0]


def covariances(const double[:, ::1] steps, const double[:, ::1] prior, const double[::1] tau, double[:, :, ::1] drop):
    """Fill `drop`."""
    cdef Py_ssize_t k
    cdef Mat d = zero()
    cdef Vec p, first = load(&prior[0, 0]).a
    cdef double w
    with nogil:
        for k in range(tau.shape[0]):
            d = forward_rows(&steps[k, 0], transpose(forward_rows(&steps[k, 0], d)))
            d.b.a, d.c.a, d.c.b = d.a.b, d.a.c, d.b.c
            (<Mat *> &drop[k, 0, 0])[0] = d
            p = add(first, -1, d.a)
            w = tau[k] / (1 + tau[k] * p.a)
            d = Mat(add(d.a, w * p.a, p), add(d.b, w * p.b, p), add(d.c, w * p.c, p))


def solve(
    const double[:, ::1] steps, const double[:, ::1] prior, const double[::1] tau, const double[:, :, ::1] drop,
    const double[::1] nu, double[::1] mean, double[::1] alpha,
):
    """Fill the posterior `mean`, and `alpha`, for which mean = K alpha."""
    cdef Py_ssize_t k, n = tau.shape[0]
    cdef Vec p, state = Vec(0, 0, 0), adjoint = Vec(0, 0, 0), first = load(&prior[0, 0]).a
    cdef double pull
    with nogil:
        for k in range(n):
            state = forward(&steps[k, 0], state)
            p = add(first, -1, load(&drop[k, 0, 0]).a)
            alpha[k] = (nu[k] - tau[k] * state.a) / (1 + tau[k] * p.a)
            state = add(state, alpha[k], p)
            mean[k] = state.a
        for k in range(n - 1, -1, -1):
            p = add(first, -1, load(&drop[k, 0, 0]).a)
            pull = dot(p, adjoint) * (1 / (1 + tau[k] * p.a))
            mean[k] += pull
            alpha[k] -= tau[k] * pull
            adjoint.a += alpha[k]
            adjoint = backward(&steps[k, 0], adjoint)


def variances(
    const double[:, ::1] steps, const double[:, ::1] prior, const double[::1] tau, const double[:, :, ::1] drop,
    double[::1] out,
):
    """Fill the posterior variances. Return the derivative of log det(I + K diag(tau)) by the log length scale."""
    cdef Py_ssize_t k
    cdef Mat d, adjoint = zero()
    cdef Vec p, first = load(&prior[0, 0]).a
    cdef double shrink, total = 0
    with nogil:
        for k in range(tau.shape[0] - 1, -1, -1):
            d = load(&drop[k, 0, 0])
            p = add(first, -1, d.a)
            shrink = 1 / (1 + tau[k] * p.a)
            out[k] = shrink * (p.a - shrink * dot(p, apply(adjoint, p)))
            adjoint = absorb(adjoint, tau[k] * shrink, p)
            total += 2 * steps[k, 0] * (  # trace(adjoint F drop)
                dot(adjoint.a, add(d.b, -1, d.a)) + dot(adjoint.b, add(d.c, -1, d.b)) - dot(adjoint.c, d.c)
            )
            adjoint = backward_rows(&steps[k, 0], transpose(backward_rows(&steps[k, 0], adjoint)))
    return total


def lower_form(const double[:, ::1] steps, const double[:, ::1] prior, const double[::1] x, const double[::1] y):
    """The sum over i > j of x[i] K[i, j] y[j], and its derivative by the log length scale."""
    cdef Py_ssize_t k
    cdef Vec s = Vec(0, 0, 0), tangent = Vec(0, 0, 0), first = load(&prior[0, 0]).a
    cdef double value = 0, derivative = 0
    with nogil:
        for k in range(x.shape[0]):
            s = forward(&steps[k, 0], s)
            tangent = add(forward(&steps[k, 0], tangent), -steps[k, 0], Vec(s.b - s.a, s.c - s.b, -s.c))
            value += x[k] * s.a
            derivative += x[k] * tangent.a
            s = add(s, y[k], first)
    return value, derivative


def chain(
    const double[:, ::1] steps, const double[:, ::1] prior, const double[::1] tau, const double[:, :, ::1] drop,
    const Py_ssize_t[::1] wanted, double[:, :, ::1] within, double[:, :, ::1] cross,
):
    """At the increasing points `wanted`: the state's posterior covariance, and that with the next wanted state."""
    cdef Py_ssize_t k = tau.shape[0] - 1, j = wanted.shape[0] - 1
    cdef Mat p, adjoint = zero(), link = zero(), identity = Mat(Vec(1, 0, 0), Vec(0, 1, 0), Vec(0, 0, 1))
    cdef double w
    with nogil:
        while j >= 0:  # link p is the covariance between the next wanted state and this one
            p = minus(load(&prior[0, 0]), load(&drop[k, 0, 0]))
            w = tau[k] / (1 + tau[k] * p.a.a)
            adjoint, link = absorb(adjoint, w, p.a), update_rows(link, w, p.a)
            if k == wanted[j]:
                (<Mat *> &cross[j, 0, 0])[0] = times(link, p)
                link = minus(identity, times(p, adjoint))
                (<Mat *> &within[j, 0, 0])[0] = times(link, p)
                j -= 1
            adjoint = backward_rows(&steps[k, 0], transpose(backward_rows(&steps[k, 0], adjoint)))
            link = backward_rows(&steps[k, 0], link)
            k -= 1


def run_chain(const double[:, :, ::1] moves, const double[:, :, ::1] roots, const double[:, :, ::1] noise, double[:, ::1] out):
    """out[i, k] = state[0], where state = moves[k] state + roots[k] noise[i, k]."""
    cdef Py_ssize_t i, k
    cdef Vec state
    with nogil:
        for i in range(out.shape[0]):
            state = Vec(0, 0, 0)
            for k in range(out.shape[1]):
                state = apply(load(&moves[k, 0, 0]), state)
                state = add(state, 1, apply(load(&roots[k, 0, 0]), (<const Vec *> &noise[i, k, 0])[0]))
                out[i, k] = state.a
