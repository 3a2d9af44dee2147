// The matrix product in plain f32 arithmetic that the tiled kernels share.
//
// A group computes TILE_M x TILE_N results; a thread keeps blocks of 4 x 4 of them in registers. While one slice of
// K is multiplied out of shared memory, the next is on its way to registers. Where tiles are too few to fill
// the device, a group has several K_GROUPS of THREADS, which take the slices in turn.
//
// The factors are panels: PANELS_A with a line for each row, then PANELS_B with a line for each column. Each of the
// first is multiplied by each of the second. The includer defines, before this file:
//
//   Product       what a group needs to know
//   Position line_of(const Product*, const int panel, index_t line)
//   GLOBAL const void* element_of(const Product*, const int panel, Position line, uindex_t k, bool* exists)
//   void finish(const Product*, index_t row, index_t column, float* x)
//
// The result, with its padding, has sizes.padded_rows x sizes.padded_columns elements in sizes.row_tiles x
// sizes.column_tiles tiles. An element that does not exist counts as zero. `x` has DST_VEC neighbours in a row for each
// pair of panels. Rows and columns past the end come too.

#define THREADS (THREADS_M * THREADS_N)
#define GROUP_THREADS (K_GROUPS * THREADS)
// Left to itself, the compiler would give the largest groups' epilogue so many registers that a second group had no
// room.
#if GROUP_THREADS == 256 && PANELS_B == 1 && !LONG_SUMS
#define TILED_KERNEL KERNEL_SHARING(GROUP_THREADS, 2)
#else
#define TILED_KERNEL KERNEL(GROUP_THREADS)
#endif
#define PANELS (PANELS_A + PANELS_B)
#define OWN_M (PANELS_A * TILE_M / THREADS_M)
#define OWN_N (PANELS_B * TILE_N / THREADS_N)
#define SLICE 16
#define K_STEP (K_GROUPS * SLICE)

// A stage holds one K_STEP. The 4 floats added to each of its rows prevent bank conflicts when it is filled.
#define PITCH_A (PANELS_A * TILE_M + 4)
#define PITCH_B (PANELS_B * TILE_N + 4)
#define STAGE (K_STEP * (PITCH_A + PITCH_B))
#define STAGES(name) SHARED float name[2 * STAGE]

// A thread fetches 4 elements at a time, as panel_way(panel) says, in vectors of panel_vector_width(panel).
#define ALONG_K 0    // They lie in one line, and the neighbouring threads go on along that line.
#define LINE_EACH 1  // They lie in one line, and the neighbouring threads take the next lines.
#define ALONG_MN 2   // They lie in 4 lines.
// It does so for lines that are LINE_STEP apart.
#define LINE_STEP (THREADS / 4)
#define MOST_FETCHES (((TILE_M > TILE_N ? TILE_M : TILE_N) + LINE_STEP - 1) / LINE_STEP)

// These give a Tile's first_k and end_k under split-K.
#define SLICE_START(results, slice, size_k) \
  ((uindex_t)slice_start(results, slice, (size_k + K_STEP - 1) / K_STEP) * K_STEP)
#define SLICE_OF_K(results, slice, size_k) \
  SLICE_START(results, slice, size_k), min(SLICE_START(results, slice + 1, size_k), size_k)

typedef struct {
  index_t first_row, first_column;
  index_t rows, columns;  // These are the sizes of the whole product.
  uindex_t first_k, end_k;
} Tile;

FUNC u32 k_group() { return K_GROUPS == 1 ? 0 : local_id() / THREADS; }
FUNC u32 member() { return K_GROUPS == 1 ? local_id() : local_id() % THREADS; }

FUNC int lines_in(const int panel) { return panel < PANELS_A ? TILE_M : TILE_N; }
FUNC int fetches_in(const int panel) { return (lines_in(panel) + LINE_STEP - 1) / LINE_STEP; }

FUNC u32 own_line(const int panel, const int fetch) {
  const u32 id = member();
  const int way = panel_way(panel);
  return fetch * LINE_STEP + (way == ALONG_K ? id / 4 : way == LINE_EACH ? id % LINE_STEP : id % (THREADS / SLICE) * 4);
}

FUNC u32 own_k(const int panel) {
  const u32 id = member();
  const int way = panel_way(panel);
  return k_group() * SLICE + (way == ALONG_K     ? id % 4 * 4
                              : way == LINE_EACH ? id / LINE_STEP * 4
                                                 : id / (THREADS / SLICE));
}

// Lines past the end repeat the last ones.
FUNC void find_lines(Position* lines, const Product* product, Tile tile, const int panel) {
  const index_t first = panel < PANELS_A ? tile.first_row : tile.first_column;
  const index_t last = (panel < PANELS_A ? tile.rows : tile.columns) - (panel_way(panel) == ALONG_MN ? 4 : 1);
  UNROLL
  for (int f = 0; f < fetches_in(panel); ++f) {
    lines[f] = line_of(product, panel, min(first + (index_t)own_line(panel, f), last));
  }
}

FUNC void fetch_panel(Pack* packs, const Product* product, const Position* lines, uindex_t k, uindex_t end,
                      const int panel) {
  const int bytes = panel_vector_width(panel) * (panel < PANELS_A ? sizeof(A_T) : sizeof(B_T));
  UNROLL
  for (int f = 0; f < fetches_in(panel); ++f) {
    UNROLL
    for (int i = 0; i < 4; i += panel_vector_width(panel)) {
      bool exists = WHOLE_K_STEPS || k + i < end;
      GLOBAL const void* from = element_of(product, panel, lines[f], k + i, &exists);
      packs[4 * f + i] = load_pack_if(exists, from, bytes);
    }
  }
}

FUNC void publish_panel(IN_SHARED float* stage, const Pack* packs, const int panel) {
  const int pitch = panel < PANELS_A ? PITCH_A : PITCH_B;
  stage += (panel < PANELS_A ? panel * TILE_M : K_STEP * PITCH_A + (panel - PANELS_A) * TILE_N) + own_k(panel) * pitch;
  UNROLL
  for (int f = 0; f < fetches_in(panel); ++f) {
    const u32 line = own_line(panel, f);
    if (lines_in(panel) % LINE_STEP != 0 && line >= lines_in(panel)) continue;
    float x[4];
    UNROLL
    for (int i = 0; i < 4; i += panel_vector_width(panel)) {
      if (panel < PANELS_A) UNPACK(A_T, x + i, packs[4 * f + i], panel_vector_width(panel));
      if (panel >= PANELS_A) UNPACK(B_T, x + i, packs[4 * f + i], panel_vector_width(panel));
    }
    if (panel_way(panel) == ALONG_MN) {
      const float4 four = {x[0], x[1], x[2], x[3]};
      *(IN_SHARED float4*)(stage + line) = four;
    } else {
      UNROLL
      for (int i = 0; i < 4; ++i) stage[i * pitch + line] = x[i];
    }
  }
}

FUNC void read_blocks(float* x, IN_SHARED const float* from, const int count, const int threads) {
  UNROLL
  for (int i = 0; i < count; i += 4) {
    const float4 four = *(IN_SHARED const float4*)(from + i * threads);
    x[i] = four.x, x[i + 1] = four.y, x[i + 2] = four.z, x[i + 3] = four.w;
  }
}

// Neighbouring threads own what is near in dst.
FUNC u32 own_row() { return 4 * (DST_BY_ROW ? member() % THREADS_M : member() / THREADS_N); }
FUNC u32 own_column() { return 4 * (DST_BY_ROW ? member() / THREADS_M : member() % THREADS_N); }

FUNC void multiply_slice(float* sum, IN_SHARED const float* stage) {
  IN_SHARED const float* a = stage + k_group() * SLICE * PITCH_A + own_row();
  IN_SHARED const float* b = stage + K_STEP * PITCH_A + k_group() * SLICE * PITCH_B + own_column();
  UNROLL
  for (int s = 0; s < SLICE; ++s) {
    float x[OWN_M];
    float w[OWN_N];
    read_blocks(x, a + s * PITCH_A, OWN_M, THREADS_M);
    read_blocks(w, b + s * PITCH_B, OWN_N, THREADS_N);
    UNROLL
    for (int n = 0; n < OWN_M * OWN_N; ++n) sum[n] += x[n / OWN_N] * w[n % OWN_N];
  }
}

// Adds the other K groups' sums to the first one's, in a fixed order. `smem` has room for K_GROUPS tiles.
FUNC void gather_sums(float* sum, IN_SHARED float* smem) {
  UNROLL
  for (int i = 0; i < OWN_M * OWN_N; ++i) smem[(k_group() * OWN_M * OWN_N + i) * THREADS] = sum[i];
  group_barrier();
  if (k_group() > 0) return;
  UNROLL
  for (int n = OWN_M * OWN_N; n < K_GROUPS * OWN_M * OWN_N; ++n) sum[n % (OWN_M * OWN_N)] += smem[n * THREADS];
}

FUNC void finish_tile(const Product* product, Tile tile, const float* sum) {
  UNROLL
  for (int i = 0; i < OWN_M / PANELS_A; ++i) {
    UNROLL
    for (int j = 0; j < OWN_N / PANELS_B; j += DST_VEC) {
      float x[PANELS_A * PANELS_B * DST_VEC];
      UNROLL
      for (int n = 0; n < PANELS_A * PANELS_B * DST_VEC; ++n) {
        const int a = n / DST_VEC / PANELS_B;
        const int b = n / DST_VEC % PANELS_B;
        x[n] = sum[(a * OWN_M / PANELS_A + i) * OWN_N + b * OWN_N / PANELS_B + j + n % DST_VEC];
      }
      finish(product, tile.first_row + own_row() + i / 4 * 4 * THREADS_M + i % 4,
             tile.first_column + own_column() + j / 4 * 4 * THREADS_N + j % 4, x);
    }
  }
}

// All threads of a group call this, once.
FUNC void compute_tile(const Product* product, Tile tile, IN_SHARED float* stages) {
  Position lines[PANELS][MOST_FETCHES];
  UNROLL
  for (int p = 0; p < PANELS; ++p) find_lines(lines[p], product, tile, p);
  await_previous_kernel();

  float sum[OWN_M * OWN_N] = {0};
  DECLARE_TOTALS(totals, LONG_SUMS * OWN_M * OWN_N);
  Pack next[PANELS][4 * MOST_FETCHES];
  u32 filling = 0;
  // Each iteration fetches the slices at k and multiplies those before them.
  NO_UNROLL
  for (uindex_t k = tile.first_k; k < tile.end_k + K_STEP; k += K_STEP, filling ^= 1) {
    if (k < tile.end_k) {
      UNROLL
      for (int p = 0; p < PANELS; ++p) fetch_panel(next[p], product, lines[p], k + own_k(p), tile.end_k, p);
    }
    if (k > tile.first_k) multiply_slice(sum, stages + (filling ^ 1) * STAGE);
    UNROLL
    for (int p = 0; p < PANELS; ++p) publish_panel(stages + filling * STAGE, next[p], p);
    group_barrier();
    carry_if_due(totals, sum, LONG_SUMS * OWN_M * OWN_N, k / K_STEP, SLICE);
  }
  add_totals(totals, sum, LONG_SUMS * OWN_M * OWN_N);
#if K_GROUPS > 1
  gather_sums(sum, stages + member());
#endif
  if (k_group() == 0) finish_tile(product, tile, sum);
}
