/* Random numbers for loops that cannot afford a call for each. */
#include <math.h>
#include <stdint.h>

/* SFC64 (Doty-Humphrey), one of NumPy's generators. */
static inline uint64_t random_bits(uint64_t *s) {
    uint64_t drawn = s[0] + s[1] + s[3]++;
    s[0] = s[1] ^ s[1] >> 11, s[1] = s[2] * 9, s[2] = (s[2] << 24 | s[2] >> 40) + drawn;
    return drawn;
}

static inline double uniform_of(uint64_t bits) { return (int64_t)(bits >> 11) * 0x1p-53; }

/* The ziggurat of Marsaglia and Tsang (2000): layers of equal area cover exp(-x), and the lowest stands for the tail too. */
#define LAYERS 256
#define TAIL_START 7.69711747013104972

static double widths[LAYERS + 1], heights[LAYERS + 1]; /* layer i reaches from heights[i] to heights[i + 1] */

__attribute__((constructor)) static void stack_layers(void) {
    const double area = (TAIL_START + 1) * exp(-TAIL_START);
    widths[0] = TAIL_START + 1, heights[LAYERS] = 1;
    for (int i = 1; i < LAYERS; i++) heights[i] = heights[i - 1] + area / widths[i - 1], widths[i] = -log(heights[i]);
}

static inline double random_exponential(uint64_t *state) {
    for (double passed = 0;;) {
        const uint64_t bits = random_bits(state), layer = bits % LAYERS;
        const double x = uniform_of(bits) * widths[layer];
        if (__builtin_expect(x < widths[layer + 1], 1)) return passed + x;
        if (!layer) passed += TAIL_START; /* the tail is the whole again, shifted */
        else if (heights[layer] + uniform_of(random_bits(state)) * (heights[layer + 1] - heights[layer]) < exp(-x))
            return passed + x;
    }
}
