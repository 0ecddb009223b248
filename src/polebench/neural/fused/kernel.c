/* What all generated steps share: loading a batch, the matrix products and sums. */
#include "vectors.h"

/* BLOCK × VECTORS sums stay in registers together, with room left for their factors. */
#if LANES == 16
#define BLOCK 4
#define EVERY_OTHER(s) s, s+2, s+4, s+6, s+8, s+10, s+12, s+14, s+16, s+18, s+20, s+22, s+24, s+26, s+28, s+30
#elif LANES == 8
#define BLOCK 2
#define EVERY_OTHER(s) s, s+2, s+4, s+6, s+8, s+10, s+12, s+14
#else
#define BLOCK 4
#define EVERY_OTHER(s) s, s+2, s+4, s+6
#endif

/* One tile of a batch (columns, samples), and then a row that is 1 for real samples. The last
 * tile is filled with copies of a real sample, so that it computes nothing that is not finite. */
static void load(Row *out, const float *batch, Count columns, Count samples, Count tile) {
    const Count first = tile * TILE, real = MIN(TILE, samples - first);
    EACH(c, columns) {
        const float *from = batch + c * samples + first;
        if (real == TILE) UNROLLED(v, VECTORS) __builtin_memcpy(&out[c].v[v], from + v * LANES, sizeof(Vector));
        else EACH(s, TILE) out[c].f[s] = from[s < real ? s : 0];
    }
    if (samples % 64) EACH(s, TILE) out[columns].f[s] = s < real;
}

/* out[r] = Σₖ matrix[r·row_step + k·inner_step] in[k] */
static void transform(Row *out, const Row *in, const float *matrix, Count rows, Count inner,
                      Count row_step, Count inner_step) {
    Count r = 0;
    for (; r + 2 < rows; r += BLOCK)
        multiply_block(out[r].v, in->v, VECTORS, matrix + r * row_step, rows - r, inner, row_step, inner_step, 1, BLOCK, VECTORS);
    if (r < rows)
        multiply_block(out[r].v, in->v, VECTORS, matrix + r * row_step, rows - r, inner, row_step, inner_step, 1, 2, VECTORS);
}

/* Adding neighbouring lanes, again and again, leaves the totals of `count` vectors side by side. */
INLINED void fold(Vector *sum, const int count) {
    UNROLLED(round, __builtin_ctz(LANES)) UNROLLED(i, (count + (2 << round) - 1) >> (round + 1)) {
        const Vector a = sum[2 * i], b = sum[MIN(2 * i + 1, count - 1)];
        sum[i] = __builtin_shufflevector(a, b, EVERY_OTHER(0)) + __builtin_shufflevector(a, b, EVERY_OTHER(1));
    }
}

typedef struct { float *out; Count row_step, column_step; const Row *left, *right; Count rows, columns, tiles, tile_step; } Product;

INLINED void correlate_block(const Product *p, Count r, Count c, const int height, const int width) {
    Vector sum[BLOCK * VECTORS];
    const Row *left[BLOCK], *right[VECTORS];
    UNROLLED(i, height * width) sum[i] = splat(0);
    UNROLLED(i, height) left[i] = p->left + MIN(r + i, p->rows - 1);
    UNROLLED(j, width) right[j] = p->right + MIN(c + j, p->columns - 1);
    for (Count t = 0; t < p->tiles * p->tile_step; t += p->tile_step) UNROLLED(v, VECTORS) {
        Vector factor[BLOCK];
        UNROLLED(i, height) factor[i] = in_register(left[i][t].v[v]);
        UNROLLED(j, width) {
            const Vector other = in_register(right[j][t].v[v]);
            UNROLLED(i, height) sum[i * width + j] += factor[i] * other;
        }
    }
    fold(sum, height * width);
    float totals[BLOCK * VECTORS + LANES];
    UNROLLED(i, (height * width + LANES - 1) / LANES) __builtin_memcpy(totals + i * LANES, &sum[i], sizeof(Vector));
    float *out = p->out + r * p->row_step + c * p->column_step;
    if (p->column_step == 1 && r + height <= p->rows && c + width <= p->columns)
        UNROLLED(i, height) __builtin_memcpy(out + i * p->row_step, totals + i * width, width * sizeof(float));
    else EACH(i, MIN(height, p->rows - r)) EACH(j, MIN(width, p->columns - c))
        out[i * p->row_step + j * p->column_step] = totals[i * width + j];
}

/* out[r·row_step + c·column_step] = the sum over all samples of left[r] right[c] */
static void correlate(float *out, Count row_step, Count column_step, const Row *left,
                      const Row *right, Count rows, Count columns, Count tiles, Count tile_step) {
    const Product p = column_step == 1 || row_step != 1
        ? (Product){out, row_step, column_step, left, right, rows, columns, tiles, tile_step}
        : (Product){out, column_step, row_step, right, left, columns, rows, tiles, tile_step};
    const Count strip = 5 * VECTORS; /* So many columns fit the first-level cache. */
    for (Count first = 0; first < p.columns; first += strip)
    for (Count r = 0; r < p.rows; r += BLOCK)
    for (Count c = first; c < MIN(first + strip, p.columns); c += VECTORS) {
        if (p.columns - c <= 2) correlate_block(&p, r, c, BLOCK, 2);
        else if (BLOCK > 2 && p.rows - r <= 2) correlate_block(&p, r, c, 2, VECTORS);
        else correlate_block(&p, r, c, BLOCK, VECTORS);
    }
}

static void clear(Vector *sums, Count count) { EACH(i, count) sums[i] = in_register(splat(0)); }

FUNCTION lanes_added(Vector sum) {
    fold(&sum, 1);
    return sum;
}

static void add_lanes(float *out, const Vector *sums, Count count) {
    EACH(i, count) out[i] = lanes_added(sums[i])[0];
}

EXPORTED const Kernel routines = {load, transform, correlate, clear, add_lanes};

EXPORTED Count vector_lanes(void) { return LANES; }

EXPORTED void step_all(const Call *calls, Count count, const float *batch) {
    EACH(n, count) calls[n].step(calls + n, batch);
}
