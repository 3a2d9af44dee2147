// Adds the parts of dK and dV in their order. A thread takes 4 channels of a key. pass.cuh lists the macros.
#include "gpu/cuda/sdpa_backward/gradients.cuh"

KERNEL(THREADS) add_parts(const Sizes sizes, const __grid_constant__ Arguments arguments) {
  constexpr int WIDTH = 4;
  const int channel = global_id() % (PART_CHANNELS / WIDTH) * WIDTH;
  const u32 line = global_id() / (PART_CHANNELS / WIDTH);
  const u32 any_head = line / sizes.keys;
  const int key = line % sizes.keys;
  await_previous_kernel();
  if (any_head * sizes.parts.value >= sizes.all_heads) return;

  const s64 part_size = s64(sizes.keys) * PART_CHANNELS;
  const float* from = arguments.partial_sums + any_head * sizes.parts.value * part_size + key * PART_CHANNELS + channel;
  float sums[WIDTH] = {};
#pragma unroll 4
  for (u32 part = 0; part < sizes.parts.value; ++part) {
    float x[WIDTH];
    load_f32(x, from + part * part_size, WIDTH);
    UNROLL
    for (int i = 0; i < WIDTH; ++i) sums[i] += x[i];
  }

  constexpr int FIRST_OF_DV = MAKES_DQ_OR_DK * HEAD_SIZE;
  const int operand = channel < FIRST_OF_DV ? FOR_S : FOR_DP;
  UNROLL
  for (float& sum : sums) sum *= Gradients::factor_of(arguments, operand);
  u32 batch = any_head * sizes.parts.value;
  const int head = quotient(take_digit(&batch, sizes.tile_heads), sizes.parts);
  SRC_T* to = (SRC_T*)token_at(arguments.gradient[operand], batch, head, key);
  STORE(SRC_T, to + channel - operand * FIRST_OF_DV, sums, WIDTH);
}
