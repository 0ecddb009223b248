/* The trunk's forward and backward passes and Adam, one network at a time so that it stays in
 * cache. `Layout` in trunk.py defines the order of the weights; fused.py is the only caller.
 *
 * Vectors run across samples, so any width is efficient. A Row is one unit's values on one tile
 * of samples. A layer's input ends with a Row of ones, which its bias column multiplies. */
#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__)
#define LANES 16
#define VECTORS 4
#define EVERY_OTHER(s) s, s+2, s+4, s+6, s+8, s+10, s+12, s+14, s+16, s+18, s+20, s+22, s+24, s+26, s+28, s+30
#elif defined(__AVX__)
#define LANES 8
#define VECTORS 2
#define EVERY_OTHER(s) s, s+2, s+4, s+6, s+8, s+10, s+12, s+14
#else
#define LANES 4
#define VECTORS 4
#define EVERY_OTHER(s) s, s+2, s+4, s+6
#endif
#define TILE (LANES * VECTORS)
#define BLOCK 4 /* units whose sums stay in registers together */
#define EACH(i, n) for (int64_t i = 0; i < (n); i++)
#define UNROLLED(i, n) _Pragma("GCC unroll 16") for (int i = 0; i < (n); i++)
#define MIN(a, b) ((a) < (b) ? (a) : (b))

typedef float Vector __attribute__((vector_size(4 * LANES)));
typedef int32_t Bits __attribute__((vector_size(4 * LANES)));
typedef union { Vector v[VECTORS]; float f[TILE]; } Row;

typedef struct {
    int64_t networks, parameters, layers, samples, outputs, drives, extra, widest;
    const int64_t *sizes;
    const float *weights;
    float *gradient;
    Row *saved;   /* per network and layer: the input, then SiLU's slope at that input */
    Row *scratch; /* two buffers of tiles × widest */
} Trunk;

int64_t tile_samples(void) { return TILE; }

/* out[r] = Σₖ w[r·row_step + k·inner_step] in[k] */
static void multiply(Row *out, const Row *in, const float *w, int64_t rows, int64_t inner,
                     int64_t row_step, int64_t inner_step) {
    for (int64_t r = 0; r < rows; r += BLOCK) {
        Vector sum[BLOCK][VECTORS] = {0};
        const float *from[BLOCK];
        UNROLLED(j, BLOCK) from[j] = w + MIN(r + j, rows - 1) * row_step;
        EACH(k, inner) UNROLLED(j, BLOCK) UNROLLED(v, VECTORS)
            sum[j][v] += from[j][k * inner_step] * in[k].v[v];
        UNROLLED(j, BLOCK) if (r + j < rows) UNROLLED(v, VECTORS) out[r + j].v[v] = sum[j][v];
    }
}

/* out[r·columns + c] = the sum over all samples of a[r] b[c] */
static void correlate(float *out, const Row *a, const Row *b, int64_t rows, int64_t columns,
                      int64_t tiles) {
    const int64_t strip = 5 * BLOCK; /* so many columns of b fit the first-level cache */
    for (int64_t first = 0; first < columns; first += strip)
    for (int64_t r = 0; r < rows; r += BLOCK)
    for (int64_t c = first; c < MIN(first + strip, columns); c += BLOCK) {
        Vector sum[BLOCK * BLOCK] = {0};
        EACH(t, tiles) UNROLLED(v, VECTORS) UNROLLED(i, BLOCK) UNROLLED(j, BLOCK)
            sum[i * BLOCK + j] += a[t * rows + MIN(r + i, rows - 1)].v[v]
                                * b[t * columns + MIN(c + j, columns - 1)].v[v];
        /* Adding neighbouring lanes, again and again, leaves the totals side by side. */
        UNROLLED(round, __builtin_ctz(LANES)) UNROLLED(i, BLOCK * BLOCK >> (round + 1))
            sum[i] = __builtin_shufflevector(sum[2 * i], sum[2 * i + 1], EVERY_OTHER(0))
                   + __builtin_shufflevector(sum[2 * i], sum[2 * i + 1], EVERY_OTHER(1));
        UNROLLED(i, BLOCK) UNROLLED(j, BLOCK) if (r + i < rows && c + j < columns)
            out[(r + i) * columns + c + j] = sum[(i * BLOCK + j) / LANES][(i * BLOCK + j) % LANES];
    }
}

/* 1/(1 + e⁻ᶻ), with e⁻ᶻ = 2ⁿeʳ and a Taylor series for eʳ, |r| ≤ ln 2 / 2 */
static inline Vector sigmoid(Vector z) {
    const Vector most = (Vector){0} + 60.0f;
    Bits large = (Vector)((Bits)z & INT32_MAX) > most;
    Vector x = -(Vector)(((Bits)z & (~large | INT32_MIN)) | ((Bits)most & large));
    Vector shifted = x * 1.44269504f + 0x1.8p23f; /* rounds n into the lowest bits */
    Vector r = x - (shifted - 0x1.8p23f) * 0.693147181f;
    Vector series = 1 + r * (1 + r * (1.f / 2 + r * (1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + r * (1.f / 720))))));
    return 1 / (1 + series * (Vector)((((Bits)shifted + 127) & 255) << 23));
}

static int64_t saved_rows(const Trunk *trunk, int64_t layers) {
    int64_t rows = 0;
    EACH(l, layers) rows += 2 * trunk->sizes[l] + 1;
    return rows * ((trunk->samples + TILE - 1) / TILE);
}

/* Row i of tile t of an array (rows, samples), padded with zeros. */
static inline Row load(const Trunk *trunk, const float *array, int64_t i, int64_t t) {
    Row row = {0};
    const float *from = array + i * trunk->samples + t * TILE;
    if ((t + 1) * TILE <= trunk->samples) memcpy(&row, from, sizeof row);
    else memcpy(&row, from, (trunk->samples - t * TILE) * sizeof(float));
    return row;
}

static inline void store(const Trunk *trunk, float *array, int64_t i, int64_t t, const Row *row) {
    memcpy(array + i * trunk->samples + t * TILE, row, MIN(TILE, trunk->samples - t * TILE) * sizeof(float));
}

/* features (F, samples) and drive (K, samples) → p (networks, outputs, samples) and d */
void forward(const Trunk *trunk, const float *features, const float *drive, float *p, float *d) {
    const int64_t *sizes = trunk->sizes, tiles = (trunk->samples + TILE - 1) / TILE;
    Row *z = trunk->scratch;
    EACH(n, trunk->networks) EACH(t, tiles) {
        const float *w = trunk->weights + n * trunk->parameters;
        EACH(l, trunk->layers) {
            Row *layer = trunk->saved + n * saved_rows(trunk, trunk->layers) + saved_rows(trunk, l);
            Row *in = layer + t * (sizes[l] + 1), *slope = layer + tiles * (sizes[l] + 1) + t * sizes[l];
            if (l == 0) EACH(i, sizes[0]) in[i] = load(trunk, features, i, t);
            else EACH(i, sizes[l]) UNROLLED(v, VECTORS) {
                Vector s = sigmoid(z[i].v[v]), silu = z[i].v[v] * s;
                in[i].v[v] = silu;
                slope[i].v[v] = s + silu * (1 - s);
            }
            UNROLLED(v, VECTORS) in[sizes[l]].v[v] = (Vector){0} + 1;
            multiply(z, in, w, sizes[l + 1], sizes[l] + 1, sizes[l] + 1, 1);
            w += sizes[l + 1] * (sizes[l] + 1);
        }
        EACH(o, trunk->outputs) {
            Row sum = {0};
            EACH(k, trunk->drives) {
                Row factor = load(trunk, drive, k, t);
                UNROLLED(v, VECTORS) sum.v[v] += z[o * trunk->drives + k].v[v] * factor.v[v];
            }
            store(trunk, p, n * trunk->outputs + o, t, &sum);
        }
        if (trunk->extra) store(trunk, d, n, t, &z[trunk->outputs * trunk->drives]);
    }
}

/* The loss's gradients by p and d → its gradient by the layers' weights */
void backward(const Trunk *trunk, const float *drive, const float *by_p, const float *by_d) {
    const int64_t *sizes = trunk->sizes, tiles = (trunk->samples + TILE - 1) / TILE;
    const int64_t last = sizes[trunk->layers];
    for (int64_t n = trunk->networks - 1; n >= 0; n--) { /* the last is still in cache */
        Row *by_out = trunk->scratch, *by_in = by_out + tiles * trunk->widest;
        EACH(t, tiles) {
            EACH(o, trunk->outputs) EACH(k, trunk->drives) {
                Row outer = load(trunk, by_p, n * trunk->outputs + o, t), factor = load(trunk, drive, k, t);
                UNROLLED(v, VECTORS) by_out[t * last + o * trunk->drives + k].v[v] = outer.v[v] * factor.v[v];
            }
            if (trunk->extra) by_out[t * last + last - 1] = load(trunk, by_d, n, t);
        }
        for (int64_t l = trunk->layers - 1; l >= 0; l--) {
            int64_t offset = n * trunk->parameters, before = sizes[l], after = sizes[l + 1];
            EACH(m, l) offset += sizes[m + 1] * (sizes[m] + 1);
            const Row *in = trunk->saved + n * saved_rows(trunk, trunk->layers) + saved_rows(trunk, l);
            const Row *slope = in + tiles * (before + 1);
            correlate(trunk->gradient + offset, by_out, in, after, before + 1, tiles);
            if (l > 0) EACH(t, tiles) {
                multiply(by_in + t * before, by_out + t * after, trunk->weights + offset, before, after, 1, before + 1);
                EACH(i, before) UNROLLED(v, VECTORS) by_in[t * before + i].v[v] *= slope[t * before + i].v[v];
            }
            Row *done = by_out;
            by_out = by_in, by_in = done;
        }
    }
}

/* `StackedAdam.update` of adam.py */
void adam(int64_t networks, int64_t count, float *restrict weights, const float *restrict gradient,
          float *restrict mean, float *restrict square, const float *rates, float factor,
          float root_bias, float mean_rate, float square_rate, float epsilon, float clip,
          float clip_epsilon) {
    EACH(n, networks) {
        float partial[TILE] = {0}, total = 0;
        for (int64_t i = 0; i < count; i += TILE)
            EACH(j, MIN(TILE, count - i)) partial[j] += gradient[i + j] * gradient[i + j];
        EACH(j, TILE) total += partial[j];
        float shrink = clip / (__builtin_sqrtf(total) + clip_epsilon);
        if (shrink > 1) shrink = 1;
        float rate = factor * rates[n] * root_bias, floor = epsilon * root_bias;
        EACH(i, count) {
            float g = gradient[i] * shrink;
            mean[i] += mean_rate * (g - mean[i]);
            square[i] += square_rate * (g * g - square[i]);
            weights[i] -= rate * mean[i] / (__builtin_sqrtf(square[i]) + floor);
        }
        weights += count, gradient += count, mean += count, square += count;
    }
}
