/* What generated steps are written with: vectors across samples, and functions of them.
 *
 * A Row is one element's values on one tile of samples. No header of the C library is included,
 * which keeps compiling quick. True is 1, and false 0. The series are good to about 2e-7. */
#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX__)
#define LANES 8
#else
#define LANES 4
#endif
#define VECTORS 4
#define TILE (LANES * VECTORS)
#define TILES ((SAMPLES + TILE - 1) / TILE)

#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED
#endif
#define EACH(i, n) for (Count i = 0; i < (n); i++)
#define EACH_VECTOR(v) _Pragma("GCC unroll 1") EACH(v, VECTORS)
#define UNROLLED(i, n) _Pragma("GCC unroll 32") for (int i = 0; i < (n); i++)
#define INLINED static inline __attribute__((always_inline))
#define FUNCTION INLINED Vector
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define INDEPENDENT _Pragma("GCC ivdep") /* Of a loop whose rounds do not touch each other's memory. */

typedef long long Count;
typedef float Vector __attribute__((vector_size(4 * LANES)));
typedef int Bits __attribute__((vector_size(4 * LANES)));
typedef unsigned Unsigned __attribute__((vector_size(4 * LANES)));
typedef union { Vector v[VECTORS]; float f[TILE]; } Row;

/* The routines of kernel.c, which are compiled once for all steps. */
typedef struct {
    void (*load)(Row *out, const float *batch, Count columns, Count samples, Count tile);
    void (*transform)(Row *out, const Row *in, const float *matrix, Count rows, Count inner,
                     Count row_step, Count inner_step);
    void (*correlate)(float *out, Count row_step, Count column_step, const Row *left,
                      const Row *right, Count rows, Count columns, Count tiles, Count tile_step);
    void (*clear)(Vector *sums, Count count);
    void (*add_lanes)(float *out, const Vector *sums, Count count);
} Kernel;

/* One network's step and its arrays: `_Call` in engine.py. storage.py says what each holds. */
typedef struct Call {
    void (*step)(const struct Call *call, const float *batch);
    const Kernel *kernel;
    const float *weights, *state, *constants;
    float *result, *numbers;
    Vector *partial;
    Row *scratch, *tiles;
} Call;

#define UNPACK(call) \
    const Kernel *const kernel = call->kernel; \
    const float *const weights = call->weights, *const state = call->state; \
    const float *const constants = call->constants; \
    float *const result = call->result, *const numbers = call->numbers; \
    Vector *const partial = call->partial; \
    Row *const scratch = call->scratch, *const tiles = call->tiles

#define SUM_NUMBERS(out, j, count, term) { float sum = 0; EACH(j, count) sum += term; out = sum; }
#define SUM_ROWS(out, j, count, term) { \
    Vector sum[VECTORS]; \
    UNROLLED(v, VECTORS) sum[v] = splat(0); \
    EACH(j, count) UNROLLED(v, VECTORS) sum[v] += term.v[v]; \
    UNROLLED(v, VECTORS) out.v[v] = sum[v]; }

#define SIGN_BIT (-0x7fffffff - 1)
#define INFINITE __builtin_inff()
#define ROUNDER 0x1.8p23f /* Adding it leaves the nearest whole number in the lowest bits. */

#define splat(a) ((float)(a) - (Vector){0})
#define add(a, b) ((a) + (b))
#define subtract(a, b) ((a) - (b))
#define multiply(a, b) ((a) * (b))
#define negate(a) (-(a))
#define reciprocal(a) (1 / (a))
#define keep(a) (a)
#define blend(mask, a, b) ((Vector)(((mask) & (Bits)(a)) | (~(mask) & (Bits)(b))))
#define truth(mask) ((Vector)((mask) & (Bits)splat(1)))
#define less(a, b) truth((a) < (b))
#define at_most(a, b) truth((a) <= (b))
#define equal(a, b) truth((a) == (b))
#define choose(condition, a, b) blend((condition) != 0, a, b)
#define absolute(a) ((Vector)((Bits)(a) & ~SIGN_BIT))
#define copy_sign(a, b) ((Vector)((Bits)absolute(a) | ((Bits)(b) & SIGN_BIT)))
#define sign(a) blend((a) != 0, copy_sign(splat(1), a), a)

/* Without this, GCC reads a vector from memory again for each product that uses it. */
FUNCTION in_register(Vector value) {
#ifdef __AVX__
    __asm__("" : "+v"(value));
#endif
    return value;
}

/* The heart of a matrix product: out[r] = Σₖ matrix[r·row_step + k·inner_step] in[k], for the first
 * `height` of `rows` rows and `width` vectors of each. Rows of out and in lie `step` vectors apart.
 * At a `rate` below 1, out only moves towards the product by that share. */
INLINED void multiply_block(Vector *out, const Vector *in, Count step, const float *matrix, Count rows,
                            Count inner, Count row_step, Count inner_step, float rate, const int height, const int width) {
    Vector sum[8][VECTORS];
    const float *from[8];
    UNROLLED(r, height) {
        from[r] = matrix + MIN(r, rows - 1) * row_step;
        UNROLLED(v, width) sum[r][v] = splat(0);
    }
    EACH(k, inner) UNROLLED(v, width) {
        const Vector factor = in_register(in[k * step + v]);
        UNROLLED(r, height) sum[r][v] += from[r][k * inner_step] * factor;
    }
    if (rate == 1) UNROLLED(r, height) { if (r < rows) UNROLLED(v, width) out[r * step + v] = sum[r][v]; }
    else UNROLLED(r, height) if (r < rows) UNROLLED(v, width) out[r * step + v] += rate * (sum[r][v] - out[r * step + v]);
}

FUNCTION square_root(Vector a) {
    EACH(i, LANES) a[i] = __builtin_sqrtf(a[i]);
    return a;
}

FUNCTION nearest(Vector a) { return blend(absolute(a) < 0x1p22f, (a + ROUNDER) - ROUNDER, a); }

/* a, held between -bound and bound. A NaN stays. */
FUNCTION bounded(Vector a, float bound) {
#ifdef __AVX__ /* GCC would not use these two, for fear of what they do with a NaN. */
    __asm__("vminps %1, %2, %0" : "=v"(a) : "v"(a), "v"(splat(bound)));
    __asm__("vmaxps %1, %2, %0" : "=v"(a) : "v"(a), "v"(splat(-bound)));
    return a;
#else
    return blend(absolute(a) > bound, copy_sign(splat(bound), a), a);
#endif
}

/* exp(a) = scale (1 + rest), with the scale a power of two. It needs |a| <= 87. */
FUNCTION split_exponential(Vector a, Vector *scale) {
    const Vector shifted = a * 1.44269504f + (ROUNDER + 127), n = shifted - (ROUNDER + 127);
    const Vector r = (a - n * 0.693359375f) + n * 2.12194440e-4f;
    *scale = (Vector)((Unsigned)shifted << 23);
    return r * (1 + r * (1.f / 2 + r * (1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + r * (1.f / 720))))));
}

FUNCTION bounded_exponential(Vector a, float bound) {
    Vector scale, rest = split_exponential(bounded(a, bound), &scale);
    return scale + scale * rest;
}

/* Squaring lets it overflow and vanish as it should. */
FUNCTION exponential(Vector a) {
    const Vector root = bounded_exponential(a * 0.5f, 87);
    return root * root;
}

/* exp(-a), for an a that is not negative */
FUNCTION decay(Vector a) { return bounded_exponential(-a, 87); }

FUNCTION exp_minus_one(Vector a) {
    Vector scale, rest = split_exponential(bounded(a, 87), &scale);
    return blend(a > 87, exponential(a), scale * rest + (scale - 1));
}

FUNCTION sigmoid(Vector a) { return 1 / (1 + bounded_exponential(-a, 87)); }

FUNCTION tanh_of(Vector a) {
    Vector scale, rest = split_exponential(bounded(a + a, 40), &scale);
    const Vector raised = scale * rest + (scale - 1);
    return raised / (raised + 2);
}

/* With a = m 2^n and m between sqrt(1/2) and sqrt(2): log m = 2 artanh((m - 1)/(m + 1)). */
FUNCTION logarithm(Vector a) {
    const Bits n = (Bits)((Unsigned)a - 0x3f3504f3) >> 23;
    const Vector m = (Vector)((Unsigned)a - ((Unsigned)n << 23)), s = (m - 1) / (m + 1), q = s * s;
    const Vector series = s * (2 + q * (2.f / 3 + q * (2.f / 5 + q * (2.f / 7 + q * (2.f / 9)))));
    const Vector usual = series + __builtin_convertvector(n, Vector) * 0.693147181f;
    const Vector special = blend(a == 0, splat(-INFINITE), blend(a > 0, a, splat(__builtin_nanf(""))));
    return blend((a > 0) & (a < INFINITE), usual, special);
}

#define LARGE_ANGLE 8192

/* Takes whole turns out of the large angles, exactly (Payne and Hanek 1983). With a = m 2^e, the
 * fraction of a turn is m times the 64 bits of 1/(2 pi) that follow its first e, modulo 2^64. */
static __attribute__((noinline, cold)) void remove_turns(float *angles) {
    static const unsigned long long bits[] = {0, 0x28be60db9391054a, 0x7f09d5f47d4d3770, 0x36d8a5664f10e410};
    EACH(i, LANES) {
        const union { float value; unsigned bits; } a = {__builtin_fabsf(angles[i])};
        if (!(a.value > LARGE_ANGLE && a.value < INFINITE)) continue;
        const unsigned first = (a.bits >> 23) - 150 + 64, word = first / 64, shift = first % 64;
        const unsigned long long window = bits[word] << shift | bits[word + 1] >> 1 >> (63 - shift);
        const Count fraction = window * (a.bits & 0x7fffff | 0x800000);
        angles[i] = (angles[i] < 0 ? -fraction : fraction) * (6.283185307179586 / 0x1p64);
    }
}

/* The same angle, small enough for `sine` and `cosine`. */
FUNCTION small_angle(Vector a) {
    typedef char Flags __attribute__((vector_size(LANES)));
    const union { Flags flags; unsigned words[LANES / 4]; } large = {__builtin_convertvector(absolute(a) > LARGE_ANGLE, Flags)};
    unsigned any = 0;
    UNROLLED(i, LANES / 4) any |= large.words[i];
    if (__builtin_expect(!any, 1)) return a;
    Vector copy = a;
    remove_turns((float *)&copy);
    return copy;
}

/* a = n pi + r, with |r| <= pi/2. `flip` holds the sign of (-1)^n. */
FUNCTION reduced_angle(Vector a, Unsigned *flip) {
    const Vector shifted = a * 0.318309886f + ROUNDER, n = shifted - ROUNDER;
    *flip = (Unsigned)shifted << 31;
    return ((a - n * 3.140625f) - n * 9.67502594e-4f) - n * 1.50995799e-7f;
}

FUNCTION sine(Vector a) {
    Unsigned flip;
    const Vector r = reduced_angle(a, &flip), q = r * r;
    const Vector series = -1.f / 6 + q * (1.f / 120 + q * (-1.f / 5040 + q * (1.f / 362880 - q * (1.f / 39916800))));
    return (Vector)((Unsigned)(r + r * q * series) ^ flip);
}

FUNCTION cosine(Vector a) {
    Unsigned flip;
    const Vector r = reduced_angle(a, &flip), q = r * r;
    const Vector series = 1.f / 24 + q * (-1.f / 720 + q * (1.f / 40320 + q * (-1.f / 3628800 + q * (1.f / 479001600))));
    return (Vector)((Unsigned)(1 + q * (-0.5f + q * series)) ^ flip);
}
