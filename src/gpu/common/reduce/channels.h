// These helpers are for kernels that pass over an image channel by channel, in any layout. A thread keeps OWN channels,
// and takes VEC neighbours along AXIS at a time: those channels, or pixels of its one. position_of counts a channel's
// vectors.
#include "gpu/common/reduce/column_map.h"
#include "gpu/common/reduce/normalization.h"

#define OWN (AXIS == 1 ? VEC : 1)

FUNC Position channel_at(index_t channel) {
  const Position at = {{0, channel}};
  return at;
}

// Fetches a vector of a tensor, or zeros if it is not `wanted`.
#define FETCH_VEC(T, name, wanted, at) load_pack_if(wanted, ADDRESS(T, name) + name##_offset(at), VEC * sizeof(T))

// This holds a vector of src and, in the backward pass, of the forward pass's input and of its ReLU mask.
typedef struct {
  Pack src, input, mask;
} Fetched;

#ifdef INPUT_T
#define FETCH_INPUT(wanted, at) FETCH_VEC(INPUT_T, input, wanted, at)
#else
#define FETCH_INPUT(wanted, at) \
  {                             \
    { 0 }                       \
  }
#endif
#if BACKWARD && defined(WORKSPACE_T)
#define FETCH_MASK(wanted, at) FETCH_VEC(u8, workspace, wanted, at)
#else
#define FETCH_MASK(wanted, at) \
  {                            \
    { ~0u, ~0u, ~0u, ~0u }     \
  }
#endif
#define FETCH(to, wanted, at)                                                                                 \
  do {                                                                                                        \
    const Fetched all = {FETCH_VEC(SRC_T, src, wanted, at), FETCH_INPUT(wanted, at), FETCH_MASK(wanted, at)}; \
    to = all;                                                                                                 \
  } while (0)

FUNC void unpack_masked(float* x, const Fetched* fetched) {
  UNPACK(SRC_T, x, fetched->src, VEC);
  UNROLL
  for (int i = 0; i < VEC; ++i) x[i] = (fetched->mask.word[i / 4] & 0xffu << i % 4 * 8) != 0 ? x[i] : 0;
}
