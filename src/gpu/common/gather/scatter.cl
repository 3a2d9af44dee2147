// Scatter without atomics, so that equal indices act in their order. If HAS_LINKS, link_indices first chains each index
// to the next equal one on its line. Then one thread of each chain stores its result.

// A link is twice the place of the next equal index, or 0 for the last. The first of a chain has 1 added.
#define IS_FIRST(link) ((link) % 2 != 0)
#define NEXT_PLACE(link) ((link) / 2)

#ifndef SRC_T

// A thread takes one index.
KERNEL(THREADS) link_indices(const Sizes sizes, BUFFER(indices), BUFFER(links)) {
  admit_next_and_await_previous();
  if (global_id() >= sizes.count) return;
  const Position at = position_of(global_id());
  GLOBAL const s32* indices = ADDRESS(s32, indices);
  const s32 own = indices[indices_offset(at)];
  index_t before = 1;
  while (before <= at.d[AXIS] && indices[indices_offset(moved(at, AXIS, -before))] != own) ++before;
  index_t next = at.d[AXIS] + 1;
  while (next < sizes.length && indices[indices_offset(moved(at, AXIS, next - at.d[AXIS]))] != own) ++next;
  ADDRESS(u32, links)[links_offset(at)] = (next < sizes.length ? 2 * (u32)next : 0) + (before > at.d[AXIS] ? 1 : 0);
}

#else

// A thread takes VEC neighbours of src, which share their index.
KERNEL(THREADS) scatter(const Sizes sizes, BUFFER(src), BUFFER(indices), BUFFER(dst), BUFFER(links)) {
  admit_next_and_await_previous();
  if (global_id() >= sizes.count) return;
  Position at = position_of(global_id());
  Position to = at;
  to.d[AXIS] = ADDRESS(s32, indices)[indices_offset(at)];
  u32 link = HAS_LINKS ? ADDRESS(u32, links)[links_offset(at)] : 1;
  // This load need not wait for the index.
  const Pack own = load_pack_if(!ADDS, ADDRESS(SRC_T, src) + src_offset(at), VEC * sizeof(SRC_T));
  if (to.d[AXIS] < 0 || to.d[AXIS] >= sizes.length || (ADDS ? !IS_FIRST(link) : NEXT_PLACE(link) != 0)) return;

  float x[VEC];
  if (ADDS) {
    LOAD(DST_T, x, ADDRESS(DST_T, dst) + dst_offset(to), VEC);
    while (true) {
      float term[VEC];
      LOAD(SRC_T, term, ADDRESS(SRC_T, src) + src_offset(at), VEC);
      UNROLL
      for (int i = 0; i < VEC; ++i) x[i] += term[i];
      if (NEXT_PLACE(link) == 0) break;
      at.d[AXIS] = NEXT_PLACE(link);
      link = ADDRESS(u32, links)[links_offset(at)];
    }
  } else {
    UNPACK(SRC_T, x, own, VEC);
  }
  STORE(DST_T, ADDRESS(DST_T, dst) + dst_offset(to), x, VEC);
}

#endif
