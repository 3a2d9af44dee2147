// For kernels that pass over an image channel by channel, in any layout. A thread keeps OWN channels, and takes RUN
// neighbours along AXIS at a time: those channels, or pixels of its one. position_of counts a channel's runs.
#include "gpu/common/reduce/column_map.h"
#include "gpu/common/reduce/normalization.h"

#define OWN (AXIS == 1 ? RUN : 1)

FUNC Position channel_at(index_t channel) {
  const Position at = {{0, channel}};
  return at;
}

// A run of a tensor, or zeros if it is not `wanted`.
#define FETCH_RUN(T, name, wanted, at) load_pack_if(wanted, ADDRESS(T, name) + name##_offset(at), RUN * sizeof(T))

// A run of src and, backward, of the forward pass's input and the mask of its ReLU.
typedef struct {
  Pack src, input, mask;
} Fetched;

#ifdef INPUT_T
#define FETCH_INPUT(wanted, at) FETCH_RUN(INPUT_T, input, wanted, at)
#else
#define FETCH_INPUT(wanted, at) \
  {                             \
    { 0 }                       \
  }
#endif
#if BACKWARD && defined(WORKSPACE_T)
#define FETCH_MASK(wanted, at) FETCH_RUN(u8, workspace, wanted, at)
#else
#define FETCH_MASK(wanted, at) \
  {                            \
    { ~0u, ~0u, ~0u, ~0u }     \
  }
#endif
#define FETCH(to, wanted, at)                                                                                 \
  do {                                                                                                        \
    const Fetched all = {FETCH_RUN(SRC_T, src, wanted, at), FETCH_INPUT(wanted, at), FETCH_MASK(wanted, at)}; \
    to = all;                                                                                                 \
  } while (0)

FUNC void unpack_masked(float* x, const Fetched* fetched) {
  UNPACK(SRC_T, x, fetched->src, RUN);
  UNROLL
  for (int i = 0; i < RUN; ++i) x[i] = (fetched->mask.word[i / 4] & 0xffu << i % 4 * 8) != 0 ? x[i] : 0;
}
