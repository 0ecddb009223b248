/* `Soap.update` of ../soap.py, which defines the algorithm; tests hold this file to it.
 *
 * A matrix is stored by rows, each padded to whole vectors. What the padding holds never reaches
 * a real entry, so it is not kept at zero. */
#include "adam.c"

#define TALLEST (LANES == 16 ? 8 : 4) /* So many rows of three vectors fit the registers. */
#define WIDTH(columns) (((columns) + LANES - 1) / LANES)
#define AT(matrix, columns, row, column) ((float *)(matrix))[(row) * WIDTH(columns) * LANES + (column)]

/* A layer's weights, or with no bases the parameters of no layer: `_Part` in optimizers.py. */
typedef struct Part {
    Count rows, columns;
    const int *places; /* Where each entry lies among the network's weights. */
    Count run;         /* So many entries at the start of each row lie side by side there. */
    Vector *mean, *square;
    Vector *covariance[2], *basis[2]; /* Of the rows, and of the columns. */
    Vector *transposed_basis;         /* Of the columns. */
    Count covariance_steps;
    float covariance_rate;
} Part;

/* Runs a statement for each entry of a part, with its `r`, `c` and `place`. */
#define EACH_ENTRY(statement) EACH(r, rows) { \
    const Count first = run ? places[r * columns] : 0; \
    INDEPENDENT EACH(c, run) { const Count place = first + c; statement; } \
    for (Count c = run; c < columns; c++) { const Count place = places[r * columns + c]; statement; } }

/* out (rows, columns) = left (rows, inner) right (inner, columns).
 * A TRANSPOSED left is stored as (inner, rows). A COVARIANCE is such a product of a matrix with
 * itself, of which only the lower triangle is needed, and `out` moves towards it at `rate`. */
enum Form { PLAIN, TRANSPOSED, COVARIANCE };
static void product(enum Form form, Vector *out, const Vector *left, const Vector *right,
                    Count rows, Count inner, Count columns, float rate) {
    const Count width = WIDTH(columns), widest = form == COVARIANCE ? 2 : 3;
    const Count row_step = form == PLAIN ? WIDTH(inner) * LANES : 1;
    const Count inner_step = form == PLAIN ? 1 : WIDTH(rows) * LANES;
    /* Memory is fetched much faster in order than in the strips below. */
    EACH(i, inner * width) __builtin_prefetch(right + i, 0, 2);
    if (form == TRANSPOSED) EACH(i, inner * WIDTH(rows)) __builtin_prefetch(left + i, 0, 2);
    if (form == COVARIANCE) EACH(r, rows) EACH(v, r / LANES + 1) __builtin_prefetch(out + r * width + v, 1, 2);
    for (Count v = 0, strip; v < width; v += strip) {
        strip = width - v == 4 ? 2 : MIN(widest, width - v); /* A strip of one vector is slow. */
        for (Count r = form == COVARIANCE ? v * LANES : 0, height; r < rows; r += height) {
            height = rows - r > 4 ? TALLEST : 4;
            UNROLLED(h, TALLEST / 4) UNROLLED(w, 3) if (height == 4 * (h + 1) && strip == w + 1)
                multiply_block(out + r * width + v, right + v, width, (const float *)left + r * row_step,
                               rows - r, inner, row_step, inner_step, rate, 4 * (h + 1), w + 1);
        }
    }
}

static void transpose(Vector *out, const Vector *matrix, Count rows, Count columns) {
    EACH(c, columns) EACH(r, rows) AT(out, rows, c, r) = AT(matrix, columns, r, c);
}

/* Into the eigenbases, and back. Both work in place. */
static void rotate(const Part *p, Vector *matrix, Vector *scratch) {
    product(TRANSPOSED, scratch, p->basis[0], matrix, p->rows, p->rows, p->columns, 1);
    product(PLAIN, matrix, scratch, p->basis[1], p->rows, p->columns, p->columns, 1);
}

static void unrotate(const Part *p, Vector *matrix, Vector *scratch) {
    product(PLAIN, scratch, p->basis[0], matrix, p->rows, p->rows, p->columns, 1);
    product(PLAIN, matrix, scratch, p->transposed_basis, p->rows, p->columns, p->columns, 1);
}

/* `Layer.observe` */
static void observe(const Part *p, const Vector *gradient, Vector *scratch) {
    transpose(scratch, gradient, p->rows, p->columns);
    product(COVARIANCE, p->covariance[0], scratch, scratch, p->rows, p->columns, p->rows, p->covariance_rate);
    product(COVARIANCE, p->covariance[1], gradient, gradient, p->columns, p->rows, p->columns, p->covariance_rate);
}

/* Multiplies one vector's worth of a matrix's columns by I − scale u uᵀ, where u begins at `first`. */
static void reflect(Vector *column, Count size, Count first, const float *u, float scale) {
    const Count width = WIDTH(size);
    Vector sum[4] = {0};
    Count r = first;
    for (; r + 4 <= size; r += 4) UNROLLED(j, 4) sum[j] += u[r + j] * column[(r + j) * width];
    for (; r < size; r++) sum[0] += u[r] * column[r * width];
    const Vector along = scale * ((sum[0] + sum[1]) + (sum[2] + sum[3]));
    _Pragma("GCC unroll 4") for (r = first; r < size; r++) column[r * width] -= u[r] * along;
}

/* Finds the reflection that clears column k below the diagonal: writes its u, and returns its scale. */
static float find_reflection(float *u, const Vector *matrix, Count size, Count k) {
    double below = 0; /* The squares of a covariance's entries can underflow a float. */
    for (Count r = k + 1; r < size; r++) u[r] = AT(matrix, size, r, k), below += (double)u[r] * u[r];
    const double top = AT(matrix, size, k, k), norm = __builtin_copysign(__builtin_sqrt(top * top + below), top);
    u[k] = 1;
    if (below == 0) return 0;
    const double inverse = 1 / (top + norm);
    for (Count r = k + 1; r < size; r++) u[r] *= inverse;
    return (top + norm) / norm;
}

/* Replaces a matrix by the Q of its QR factorisation. Householder's reflections give an orthogonal
 * Q at any rank. Each vector's worth of columns is finished while it is in the nearest cache. */
static void orthogonalise(Vector *matrix, Count size, Vector *scratch) {
    const Count width = WIDTH(size);
    float scales[size];
    EACH(v, width) EACH(k, MIN(size, (v + 1) * LANES)) {
        float *const u = &AT(scratch, size, k, 0);
        if (k >= v * LANES) scales[k] = find_reflection(u, matrix, size, k);
        reflect(matrix + v, size, k, u, scales[k]);
    }
    EACH(v, width) {
        EACH(r, size) matrix[r * width + v] = splat(0);
        for (Count k = MIN(size, (v + 1) * LANES) - 1; k >= 0; k--) {
            if (k >= v * LANES) AT(matrix, size, k, k) = 1;
            reflect(matrix + v, size, k, &AT(scratch, size, k, 0), scales[k]);
        }
    }
}

/* `Layer.refresh` for one side: 0 for the rows, 1 for the columns. */
static void refresh(const Part *p, int side, Vector *pushed, Vector *scratch) {
    const Count size = side ? p->columns : p->rows, width = WIDTH(size);
    Vector *const covariance = p->covariance[side], *const basis = p->basis[side];
    EACH(r, size) EACH(c, r) AT(covariance, size, c, r) = AT(covariance, size, r, c);
    product(PLAIN, pushed, covariance, basis, size, size, size, 1);
    EACH(v, width) {
        Vector sum = {0};
        EACH(r, size) sum += basis[r * width + v] * pushed[r * width + v];
        scratch[v] = sum;
    }
    const float *const eigenvalues = (float *)scratch;
    int rank[size];
    EACH(j, size) {
        int ahead = 0;
        EACH(i, j) ahead += eigenvalues[i] >= eigenvalues[j];
        for (Count i = j + 1; i < size; i++) ahead += eigenvalues[i] > eigenvalues[j];
        rank[j] = ahead;
    }
    EACH(r, size) EACH(c, size) AT(basis, size, r, rank[c]) = AT(pushed, size, r, c);
    orthogonalise(basis, size, scratch);
    EACH(i, p->rows * WIDTH(p->columns)) pushed[i] = in_register(p->square[i]);
    EACH(r, p->rows) EACH(c, p->columns)
        AT(p->square, p->columns, side ? r : rank[r], side ? rank[c] : c) = AT(pushed, p->columns, r, c);
}

EXPORTED void soap(const State *state, const float *gradient, Count step, float factor, float root_bias) {
    const float shrink = clip_factor(gradient, state->count, state->clip), rate = factor * state->rate * root_bias;
    Vector *const matrix = state->scratch[0], *const scratch = state->scratch[1];
    float *const weights = state->weights;
    for (const Part *p = state->parts; p < state->parts + state->part_count; p++) {
        const Count rows = p->rows, columns = p->columns, run = p->run;
        const int *const places = p->places;
        const int is_layer = p->basis[0] != 0;
        EACH_ENTRY(AT(matrix, columns, r, c) = shrink * gradient[place]);
        if (is_layer && step % p->covariance_steps == 0) observe(p, matrix, scratch);
        if (is_layer) rotate(p, matrix, scratch);
        float *const moves = (float *)matrix, *const mean = (float *)p->mean, *const square = (float *)p->square;
        INDEPENDENT EACH(i, rows * WIDTH(columns) * LANES) moves[i] = adam_move(moves[i], mean + i, square + i, rate, root_bias);
        if (is_layer) unrotate(p, matrix, scratch);
        EACH_ENTRY(weights[place] -= AT(matrix, columns, r, c));

        if (is_layer && step % REFRESH_STEPS == 0) {
            unrotate(p, p->mean, scratch);
            EACH(side, 2) refresh(p, side, matrix, scratch);
            transpose(p->transposed_basis, p->basis[1], columns, columns);
            rotate(p, p->mean, scratch);
        }
    }
}
