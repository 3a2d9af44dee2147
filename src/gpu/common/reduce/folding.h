// These helpers are for kernels that fold any axes of a tensor, in any layout. A group takes PLACES places among the
// kept axes, and LANES threads share each. Several groups may split the terms of the same places.
//
// A term is a vector of VEC neighbours along AXIS. If FOLDS_VECTORS, they belong to one result, and otherwise to OWN =
// VEC.

#define THREADS (LANES * PLACES)
#define OWN (FOLDS_VECTORS ? 1 : VEC)

typedef struct {
  Sizes sizes;
  index_t place, split;
  Position at;         // This is the first result's position.
  index_t first, end;  // The thread takes every LANES-th term between these.
  bool exists;
} Share;

FUNC u32 own_lane() { return FOLDS_VECTORS ? local_id() % LANES : local_id() / PLACES; }

FUNC Share own_share(const Sizes sizes) {
  uindex_t set = group_id();
  Share s;
  s.sizes = sizes;
  s.split = take_digit(&set, sizes.splits);
  s.place = set * PLACES + (FOLDS_VECTORS ? local_id() / LANES : local_id() % PLACES);
  s.at = kept_position(s.place);
  s.exists = s.place < sizes.places;
  s.first = s.split * sizes.terms_per_split + own_lane();
  s.end = s.exists ? min((s.split + 1) * sizes.terms_per_split, sizes.terms) : 0;
  return s;
}

FUNC Position term_at(const Share* s, index_t term) {
  const Sizes sizes = s->sizes;
  Position at = folded_position(term);
  UNROLL
  for (int d = 0; d < POSITION_RANK; ++d) at.d[d] += s->at.d[d];
  return at;
}

// Fetches AT_ONCE of the thread's terms, from `term` on. Those past its end are zeros.
#define FETCH_TERMS(packs, T, name, share, term)                                                               \
  Pack packs[AT_ONCE];                                                                                         \
  UNROLL                                                                                                       \
  for (int v = 0; v < AT_ONCE; ++v) {                                                                          \
    const index_t number = term + v * LANES;                                                                   \
    packs[v] = load_pack_if(number < (share).end, ADDRESS(T, name) + name##_offset(term_at(&(share), number)), \
                            VEC * sizeof(T));                                                                  \
  }
