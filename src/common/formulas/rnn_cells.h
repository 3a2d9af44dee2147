// The stages of the recurrent cells, for one channel of one sequence. This one text is C++ on scalars and on vectors,
// CUDA and OpenCL C. Its includer defines `real`, FUNC, LITERAL(x), sigmoid, tanh, if_positive(condition, a, b), and
// Cell with these functions: has_port, read_port, write_port, activation_of, alpha_of and row_of. A port that is absent
// reads as 0, and one that is not written ignores what it is given.

FUNC real total_of(const Cell* cell, const int gate) {
  return read_port(cell, kGates, gate) + read_port(cell, kRecurrent, gate);
}
FUNC real complement(real x) { return LITERAL(1.0) - x; }

// A sequence that has ended keeps its state, and has no gradients.
FUNC real if_active(const Cell* cell, real x, real otherwise) {
  return has_port(cell, kActive) ? if_positive(read_port(cell, kActive, 0), x, otherwise) : x;
}
FUNC void advance(const Cell* cell, const int next_port, const int port, real x) {
  write_port(cell, next_port, 0, if_active(cell, x, read_port(cell, port, 0)));
}
FUNC void write_gradient(const Cell* cell, const int port, const int gate, real x) {
  write_port(cell, port, gate, if_active(cell, x, LITERAL(0.0)));
}
FUNC real diff_of_state(const Cell* cell) { return read_port(cell, kDiffOutput, 0) + read_port(cell, kDiffState, 0); }

FUNC real activated(const Cell* cell, real x) {
  if (activation_of(cell) == kRelu) return if_positive(x, x, alpha_of(cell) * x);
  return activation_of(cell) == kTanh ? tanh(x) : sigmoid(x);
}

FUNC void vanilla(const Cell* cell) {
  const real total = total_of(cell, 0);
  write_port(cell, kGates, 0, total);
  advance(cell, kNextState, kState, activated(cell, total));
}

FUNC void vanilla_backward(const Cell* cell) {
  const real y = activated(cell, read_port(cell, kGates, 0));
  const real slope = activation_of(cell) == kRelu
                         ? if_positive(read_port(cell, kGates, 0), LITERAL(1.0), alpha_of(cell))
                     : activation_of(cell) == kTanh ? complement(y * y)
                                                    : y * complement(y);
  write_gradient(cell, kDiffGates, 0, diff_of_state(cell) * slope);
  advance(cell, kDiffState, kDiffState, LITERAL(0.0));
}

FUNC real with_peephole(const Cell* cell, real x, const int peephole, real factor) {
  return has_port(cell, kPeephole) ? x + read_port(cell, kPeephole, peephole) * factor : x;
}

FUNC void lstm(const Cell* cell) {
  const real c = read_port(cell, kCellState, 0);
  const real input = sigmoid(with_peephole(cell, total_of(cell, 0), 0, c));
  const real forget = sigmoid(with_peephole(cell, total_of(cell, 1), 1, c));
  const real candidate = tanh(total_of(cell, 2));
  const real next_c = forget * c + input * candidate;
  const real output = sigmoid(with_peephole(cell, total_of(cell, 3), 2, next_c));
  const real h = output * tanh(next_c);
  write_port(cell, kGates, 0, input);
  write_port(cell, kGates, 1, forget);
  write_port(cell, kGates, 2, candidate);
  write_port(cell, kGates, 3, output);
  write_port(cell, kSide, 0, h);
  advance(cell, kNextCellState, kCellState, next_c);
  advance(cell, kNextState, kState, h);
}

FUNC void projection_backward(const Cell* cell) {
  write_gradient(cell, kDiffRecurrent, 0, diff_of_state(cell));
  advance(cell, kDiffState, kDiffState, LITERAL(0.0));
}

// With a projection, the gradient of the state has come through a product.
FUNC void lstm_backward(const Cell* cell) {
  const real diff_h = has_port(cell, kRecurrent) ? read_port(cell, kRecurrent, 0) : diff_of_state(cell);
  const real input = read_port(cell, kGates, 0);
  const real forget = read_port(cell, kGates, 1);
  const real candidate = read_port(cell, kGates, 2);
  const real output = read_port(cell, kGates, 3);
  const real c = read_port(cell, kCellState, 0);
  const real next_c = read_port(cell, kNextCellState, 0);
  const real squashed = tanh(next_c);

  const real diff_output = diff_h * squashed * output * complement(output);
  const real diff_c = with_peephole(
      cell, read_port(cell, kDiffCellState, 0) + diff_h * output * complement(squashed * squashed), 2, diff_output);
  const real diff_input = diff_c * candidate * input * complement(input);
  const real diff_forget = diff_c * c * forget * complement(forget);
  write_gradient(cell, kDiffGates, 0, diff_input);
  write_gradient(cell, kDiffGates, 1, diff_forget);
  write_gradient(cell, kDiffGates, 2, diff_c * input * complement(candidate * candidate));
  write_gradient(cell, kDiffGates, 3, diff_output);
  write_gradient(cell, kDiffSide, 0, diff_input * c);
  write_gradient(cell, kDiffSide, 1, diff_forget * c);
  write_gradient(cell, kDiffSide, 2, diff_output * next_c);
  advance(cell, kDiffCellState, kDiffCellState,
          with_peephole(cell, with_peephole(cell, diff_c * forget, 0, diff_input), 1, diff_forget));
  advance(cell, kDiffState, kDiffState, LITERAL(0.0));
}

FUNC void gru_reset(const Cell* cell) {
  write_port(cell, kSide, 0, sigmoid(total_of(cell, 1)) * read_port(cell, kState, 0));
}

FUNC void gru(const Cell* cell, const bool is_linear_before_reset) {
  const real update = sigmoid(total_of(cell, 0));
  const real reset = sigmoid(total_of(cell, 1));
  const real term = read_port(cell, kRecurrent, 2) + read_port(cell, kExtraBias, 0);
  const real candidate = tanh(read_port(cell, kGates, 2) + (is_linear_before_reset ? reset * term : term));
  const real kept = update * complement(read_port(cell, kAttention, 0));
  write_port(cell, kGates, 0, update);
  write_port(cell, kGates, 1, reset);
  write_port(cell, kGates, 2, candidate);
  write_port(cell, kSide, 0, term);
  advance(cell, kNextState, kState, kept * read_port(cell, kState, 0) + complement(kept) * candidate);
}

// Unless the cell is linear before reset, the gradient of the reset gate is left to gru_reset_backward.
FUNC void gru_backward(const Cell* cell) {
  const real diff_h = diff_of_state(cell);
  const real update = read_port(cell, kGates, 0);
  const real reset = read_port(cell, kGates, 1);
  const real candidate = read_port(cell, kGates, 2);
  const real unattended = complement(read_port(cell, kAttention, 0));
  const real diff_kept = diff_h * (read_port(cell, kState, 0) - candidate);
  const real diff_update = diff_kept * unattended * update * complement(update);
  const real diff_candidate = diff_h * complement(update * unattended) * complement(candidate * candidate);
  const real diff_reset = diff_candidate * read_port(cell, kSide, 0) * reset * complement(reset);
  write_gradient(cell, kDiffGates, 0, diff_update);
  write_gradient(cell, kDiffGates, 1, diff_reset);
  write_gradient(cell, kDiffGates, 2, diff_candidate);
  write_gradient(cell, kDiffRecurrent, 0, diff_update);
  write_gradient(cell, kDiffRecurrent, 1, diff_reset);
  write_gradient(cell, kDiffRecurrent, 2, diff_candidate * reset);
  write_gradient(cell, kDiffSide, 0, LITERAL(0.0) - diff_kept * update);
  advance(cell, kDiffState, kDiffState, diff_h * update * unattended);
}

// Its ports of gates have the reset gate alone.
FUNC void gru_reset_backward(const Cell* cell) {
  const real reset = read_port(cell, kGates, 0);
  const real diff_side = read_port(cell, kRecurrent, 0);
  write_gradient(cell, kDiffGates, 0, diff_side * read_port(cell, kState, 0) * reset * complement(reset));
  advance(cell, kDiffState, kDiffState, read_port(cell, kDiffState, 0) + diff_side * reset);
}

FUNC void run_stage(const Cell* cell, const int stage) {
  // In this first stage the rows are the steps of time, and the channels the sequences.
  if (stage == kMarkActive)
    write_port(cell, kActive, 0, if_positive(read_port(cell, kLengths, 0) - row_of(cell), LITERAL(1.0), LITERAL(0.0)));
  if (stage == kVanilla) vanilla(cell);
  if (stage == kLstm) lstm(cell);
  if (stage == kGruReset) gru_reset(cell);
  if (stage == kGru || stage == kLbrGru) gru(cell, stage == kLbrGru);
  if (stage == kVanillaBackward) vanilla_backward(cell);
  if (stage == kProjectionBackward) projection_backward(cell);
  if (stage == kLstmBackward) lstm_backward(cell);
  if (stage == kGruBackward) gru_backward(cell);
  if (stage == kGruResetBackward) gru_reset_backward(cell);
}
