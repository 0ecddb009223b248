/* One training step of each network in turn: the trunk's forward pass, the loss's tape, the
 * backward pass; and Adam. `Layout` in trunk.py defines the order of the weights.
 *
 * Vectors run across samples, so any width is efficient. A Row is one unit's values on one tile
 * of samples. A layer's input ends with a Row of ones, which its bias column multiplies. */
#include <math.h>
#include <stdint.h>
#include <string.h>

/* BLOCK × VECTORS sums stay in registers together, with room left for their factors. */
#if defined(__AVX512F__)
#define LANES 16
#define BLOCK 4
#define EVERY_OTHER(s) s, s+2, s+4, s+6, s+8, s+10, s+12, s+14, s+16, s+18, s+20, s+22, s+24, s+26, s+28, s+30
#elif defined(__AVX__)
#define LANES 8
#define BLOCK 2
#define EVERY_OTHER(s) s, s+2, s+4, s+6, s+8, s+10, s+12, s+14
#else
#define LANES 4
#define BLOCK 4
#define EVERY_OTHER(s) s, s+2, s+4, s+6
#endif
#define VECTORS 4
#define TILE (LANES * VECTORS)
#define OWN_REGISTERS __attribute__((noinline)) /* inlined, a hot loop's pointers spill */
#define EACH(i, n) for (int64_t i = 0; i < (n); i++)
#define UNROLLED(i, n) _Pragma("GCC unroll 16") for (int i = 0; i < (n); i++)
#define MIN(a, b) ((a) < (b) ? (a) : (b))

typedef float Vector __attribute__((vector_size(4 * LANES)));
typedef int32_t Bits __attribute__((vector_size(4 * LANES)));
typedef union { Vector v[VECTORS]; float f[TILE]; } Row;

/* `Op` and the instructions of tape.py */
enum { CONSTANT, SETTING, WEIGHT, COLUMN, HEAD, ADD, MULTIPLY, DIVIDE, SQRT, COPYSIGN, LESS, EQUAL,
       SELECT, SOFTPLUS, SIGMOID, SUM, RESULT };
typedef struct { int32_t op, out, a, b, c; float number; } Instruction;

typedef struct {
    int64_t networks, parameters, settings, layers, samples, outputs, drives, extra, scalars;
    int64_t widest, instructions;
    const int64_t *sizes;
    const float *weights, *setting_values;
    float *gradient, *losses;
    Row *saved;     /* per layer: its input, then SiLU's slope there */
    Row *scratch;   /* two buffers of tiles × widest */
    float *head;    /* (outputs + extra, samples): p, then d */
    float *results; /* (…, samples): the gradients by p, d and the scalars, then the loss */
    float *slots;   /* (…, samples): the tape's values */
    const Instruction *tape;
} Trunk;

int64_t tile_samples(void) { return TILE; }

/* Without this, GCC reads a vector from memory again for each product that uses it. */
static inline Vector in_register(Vector value) {
#ifdef __AVX__
    __asm__("" : "+v"(value));
#endif
    return value;
}

/* out[r] = Σₖ w[r·row_step + k·inner_step] in[k] */
OWN_REGISTERS
static void multiply(Row *out, const Row *in, const float *w, int64_t rows, int64_t inner,
                     int64_t row_step, int64_t inner_step) {
    for (int64_t r = 0; r < rows; r += BLOCK) {
        Vector sum[BLOCK][VECTORS] = {0};
        const float *from[BLOCK];
        UNROLLED(j, BLOCK) from[j] = w + MIN(r + j, rows - 1) * row_step;
        EACH(k, inner) UNROLLED(v, VECTORS) {
            const Vector factor = in_register(in[k].v[v]);
            UNROLLED(j, BLOCK) sum[j][v] += from[j][k * inner_step] * factor;
        }
        UNROLLED(j, BLOCK) if (r + j < rows) UNROLLED(v, VECTORS) out[r + j].v[v] = sum[j][v];
    }
}

/* out[r·columns + c] = the sum over all samples of a[r] b[c] */
OWN_REGISTERS
static void correlate(float *out, const Row *a, const Row *b, int64_t rows, int64_t columns,
                      int64_t tiles) {
    const int64_t strip = 5 * VECTORS; /* so many columns of b fit the first-level cache */
    for (int64_t first = 0; first < columns; first += strip)
    for (int64_t r = 0; r < rows; r += BLOCK)
    for (int64_t c = first; c < MIN(first + strip, columns); c += VECTORS) {
        Vector sum[BLOCK * VECTORS] = {0};
        EACH(t, tiles) UNROLLED(v, VECTORS) {
            Vector left[BLOCK];
            UNROLLED(i, BLOCK) left[i] = in_register(a[t * rows + MIN(r + i, rows - 1)].v[v]);
            UNROLLED(j, VECTORS) {
                const Vector right = in_register(b[t * columns + MIN(c + j, columns - 1)].v[v]);
                UNROLLED(i, BLOCK) sum[i * VECTORS + j] += left[i] * right;
            }
        }
        /* Adding neighbouring lanes, again and again, leaves the totals side by side. */
        UNROLLED(round, __builtin_ctz(LANES)) UNROLLED(i, BLOCK * VECTORS >> (round + 1))
            sum[i] = __builtin_shufflevector(sum[2 * i], sum[2 * i + 1], EVERY_OTHER(0))
                   + __builtin_shufflevector(sum[2 * i], sum[2 * i + 1], EVERY_OTHER(1));
        UNROLLED(i, BLOCK) UNROLLED(j, VECTORS) if (r + i < rows && c + j < columns)
            out[(r + i) * columns + c + j] = sum[(i * VECTORS + j) / LANES][(i * VECTORS + j) % LANES];
    }
}

/* Σ a[i] b[i], or Σ a[i] without b, in an order that vectorises */
static inline float dot(const float *a, const float *b, int64_t count) {
    float partial[LANES] = {0}, total = 0;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) EACH(j, LANES) partial[j] += a[i + j] * (b ? b[i + j] : 1);
    for (; i < count; i++) total += a[i] * (b ? b[i] : 1);
    EACH(j, LANES) total += partial[j];
    return total;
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

/* features (F, samples) and drive (K, samples) → head */
static void forward(const Trunk *trunk, const float *weights, const float *features, const float *drive) {
    const int64_t *sizes = trunk->sizes, tiles = (trunk->samples + TILE - 1) / TILE;
    Row *z = trunk->scratch;
    EACH(t, tiles) {
        const float *w = weights;
        EACH(l, trunk->layers) {
            Row *layer = trunk->saved + saved_rows(trunk, l);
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
            store(trunk, trunk->head, o, t, &sum);
        }
        if (trunk->extra) store(trunk, trunk->head, trunk->outputs, t, &z[trunk->outputs * trunk->drives]);
    }
}

/* head → results */
static void run_tape(const Trunk *trunk, const float *weights, const float *settings, const float *batch) {
    const int64_t samples = trunk->samples;
    EACH(k, trunk->instructions) {
        const Instruction it = trunk->tape[k];
        float *restrict out = (it.op == RESULT ? trunk->results : trunk->slots) + it.out * samples;
        const float *source = it.op == COLUMN ? batch : it.op == HEAD ? trunk->head : trunk->slots;
        const float *a = source + it.a * samples, *b = source + it.b * samples, *c = source + it.c * samples;
#define GIVES(value) EACH(i, samples) out[i] = (value); break
        switch (it.op) {
        case CONSTANT: GIVES(it.number);
        case SETTING: GIVES(settings[(int64_t)it.number]);
        case WEIGHT: GIVES(weights[trunk->parameters - trunk->scalars + (int64_t)it.number]);
        case COLUMN: case HEAD: case RESULT: GIVES(a[i]);
        case ADD: GIVES(a[i] + b[i]);
        case MULTIPLY: GIVES(a[i] * b[i]);
        case DIVIDE: GIVES(a[i] / b[i]);
        case SQRT: GIVES(sqrtf(a[i]));
        case COPYSIGN: GIVES(copysignf(a[i], b[i]));
        case LESS: GIVES(a[i] < b[i]);
        case EQUAL: GIVES(a[i] == b[i]);
        case SELECT: GIVES(a[i] != 0 ? b[i] : c[i]);
        case SOFTPLUS: GIVES(a[i] > 20 ? a[i] : log1pf(expf(a[i])));
        case SIGMOID: GIVES(1 / (1 + expf(-a[i])));
        case SUM: { const float sum = dot(a, NULL, samples); GIVES(sum); }
        }
    }
}

/* The gradients by p and d, in results → the gradient by the layers' weights */
static void backward(const Trunk *trunk, const float *weights, const float *drive, float *gradient) {
    const int64_t *sizes = trunk->sizes, tiles = (trunk->samples + TILE - 1) / TILE;
    const int64_t last = sizes[trunk->layers];
    Row *by_out = trunk->scratch, *by_in = by_out + tiles * trunk->widest;
    EACH(t, tiles) {
        EACH(o, trunk->outputs) EACH(k, trunk->drives) {
            Row outer = load(trunk, trunk->results, o, t), factor = load(trunk, drive, k, t);
            UNROLLED(v, VECTORS) by_out[t * last + o * trunk->drives + k].v[v] = outer.v[v] * factor.v[v];
        }
        if (trunk->extra) by_out[t * last + last - 1] = load(trunk, trunk->results, trunk->outputs, t);
    }
    int64_t offset = trunk->parameters - trunk->scalars;
    for (int64_t l = trunk->layers - 1; l >= 0; l--) {
        const int64_t before = sizes[l], after = sizes[l + 1];
        const Row *in = trunk->saved + saved_rows(trunk, l), *slope = in + tiles * (before + 1);
        offset -= after * (before + 1);
        correlate(gradient + offset, by_out, in, after, before + 1, tiles);
        if (l > 0) EACH(t, tiles) {
            multiply(by_in + t * before, by_out + t * after, weights + offset, before, after, 1, before + 1);
            EACH(i, before) UNROLLED(v, VECTORS) by_in[t * before + i].v[v] *= slope[t * before + i].v[v];
        }
        Row *done = by_out;
        by_out = by_in, by_in = done;
    }
}

/* Every network's loss and gradient. The batch (columns, samples) starts with features, then drive. */
void differentiate(const Trunk *trunk, const float *batch) {
    const float *drive = batch + trunk->sizes[0] * trunk->samples;
    const float *totals = trunk->results + (trunk->outputs + trunk->extra) * trunk->samples;
    EACH(n, trunk->networks) {
        const float *weights = trunk->weights + n * trunk->parameters;
        float *gradient = trunk->gradient + n * trunk->parameters;
        forward(trunk, weights, batch, drive);
        run_tape(trunk, weights, trunk->setting_values + n * trunk->settings, batch);
        backward(trunk, weights, drive, gradient);
        EACH(s, trunk->scalars) gradient[trunk->parameters - trunk->scalars + s] = totals[s * trunk->samples];
        trunk->losses[n] = totals[trunk->scalars * trunk->samples];
    }
}

/* `StackedAdam.update` of adam.py */
void adam(int64_t networks, int64_t count, float *restrict weights, const float *restrict gradient,
          float *restrict mean, float *restrict square, const float *rates, float factor,
          float root_bias, float mean_rate, float square_rate, float epsilon, float clip,
          float clip_epsilon) {
    EACH(n, networks) {
        float shrink = clip / (sqrtf(dot(gradient, gradient, count)) + clip_epsilon);
        if (shrink > 1) shrink = 1;
        float rate = factor * rates[n] * root_bias, floor = epsilon * root_bias;
        EACH(i, count) {
            float g = gradient[i] * shrink;
            mean[i] += mean_rate * (g - mean[i]);
            square[i] += square_rate * (g * g - square[i]);
            weights[i] -= rate * mean[i] / (sqrtf(square[i]) + floor);
        }
        weights += count, gradient += count, mean += count, square += count;
    }
}
