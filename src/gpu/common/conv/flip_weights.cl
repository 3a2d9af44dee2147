// Swaps the input and output channels of weights, and reverses their taps. A thread takes one element.

KERNEL(THREADS) flip_weights(const Sizes sizes, BUFFER(weights), BUFFER(flipped)) {
  await_previous_kernel();
  if (global_id() >= sizes.count) return;
  const Position at = position_of(global_id());
  const Position from = {{at.d[0], at.d[2], at.d[1], TAPS_D - 1 - at.d[3], TAPS_H - 1 - at.d[4], TAPS_W - 1 - at.d[5]}};
  ADDRESS(WEIGHTS_T, flipped)[global_id()] = ADDRESS(WEIGHTS_T, weights)[weights_offset(from)];
}
