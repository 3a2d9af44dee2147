// Runs all steps of one layer of a recurrent network. A block, or a cluster of CLUSTER blocks, takes one direction of
// TILES * kTileSequences sequences, and never waits for another. Its warps share out the channels. A lane computes one
// channel of one sequence in each tile, and keeps that cell's state in registers.
#include "gpu/cuda/rnn/cell.cuh"
#include "gpu/cuda/rnn/exchange.cuh"
#include "gpu/cuda/rnn/weights.cuh"

// The inputs of a step are brought into the L2 cache this many steps ahead, and into registers one step ahead.
constexpr int PREFETCH_STEPS = 8;

struct StepInputs {
  float products[GATES];
  ATTENTION_T attention;
};

// A Slot is one channel of one sequence in one direction. One that lies past the last channel or sequence reads the
// inputs of the last, keeps a state of 0 and stores nothing.
struct Slot {
  const LayerTensors& tensors;
  int hidden, direction, sequence, channel;
  bool is_real;

  FUNC bool has(const int operand) const { return is_real && tensors.of[operand].data != nullptr; }

  template <class T>
  FUNC T& at(const int operand, u32 time = 0, int gate = 0) const {
    const StridedTensor& t = tensors.of[operand];
    char* own = t.data + direction * t.direction_stride + sequence * t.sequence_stride + channel * t.channel_stride;
    return *(T*)(own + time * t.step_stride + gate * hidden * t.channel_stride);
  }

  // The products of the inputs are dense along their channels, which saves registers for their addresses.
  FUNC float* products(int time) const { return &at<float>(kInputProducts, time); }

  FUNC StepInputs load_inputs(int time) const {
    StepInputs inputs{};
    UNROLL
    for (int gate = 0; gate < GATES; ++gate) inputs.products[gate] = products(time)[gate * hidden];
    if (HAS_ATTENTION) inputs.attention = at<ATTENTION_T>(kAttentions, time);
    return inputs;
  }

  // Neighbouring channels share their sectors of the cache, so each fetches one gate for all.
  FUNC void prefetch_inputs(int time) const { prefetch_to_l2(products(time) + channel % GATES * hidden); }

  FUNC int length(int steps) const { return has(kSequenceLengths) ? at<s32>(kSequenceLengths) : is_real ? steps : 0; }

  // Returns the cell with its first state, and with the parameters of its channel.
  FUNC Cell first_cell(float alpha) const {
    Cell cell{};
    cell.alpha = alpha;
    if (has(kFirstState))
      cell.inputs[kState][0] = WIDEN(SRC_T, NARROW(SRC_T, WIDEN(FIRST_STATE_T, at<FIRST_STATE_T>(kFirstState))));
    if (STAGE == kLstm && has(kFirstCellState))
      cell.inputs[kCellState][0] = WIDEN(FIRST_CELL_STATE_T, at<FIRST_CELL_STATE_T>(kFirstCellState));
    if (STAGE == kLbrGru && has(kResetBias))
      cell.inputs[kExtraBias][0] = WIDEN(RESET_BIAS_T, at<RESET_BIAS_T>(kResetBias));
    UNROLL
    for (int i = 0; i < 3 * HAS_PEEPHOLES; ++i)
      cell.inputs[kPeephole][i] = WIDEN(PEEPHOLE_T, at<PEEPHOLE_T>(kPeepholes, 0, i));
    return cell;
  }

  // Past a sequence's end its outputs are 0, but the backward pass wants the state that it has kept.
  FUNC void store_step(const Cell& cell, int time) const {
    if (!is_real) return;
    const bool is_kept = IS_TRAINING || cell.inputs[kActive][0] > 0;
    at<OUTPUT_T>(kOutputs, time) = NARROW(OUTPUT_T, is_kept ? cell.inputs[kState][0] : 0);
    if (!IS_TRAINING) return;
    UNROLL
    for (int gate = 0; gate < GATES; ++gate) products(time)[gate * hidden] = cell.results[kGates][gate];
    if (STAGE == kLstm) at<float>(kSavedCellStates, time) = cell.inputs[kCellState][0];
    if (STAGE == kLbrGru) at<float>(kSavedSides, time) = cell.results[kSide][0];
  }

  FUNC void store_last_state(const Cell& cell) const {
    if (has(kLastState)) at<LAST_STATE_T>(kLastState) = NARROW(LAST_STATE_T, cell.inputs[kState][0]);
    if (STAGE == kLstm && has(kLastCellState))
      at<LAST_CELL_STATE_T>(kLastCellState) = NARROW(LAST_CELL_STATE_T, cell.inputs[kCellState][0]);
  }
};

template <class Visit>
FUNC void for_each_tile(Visit visit) {
  UNROLL
  for (int tile = 0; tile < TILES; ++tile) visit(tile);
}

FUNC void set_gates(Cell& cell, const int port, const float (&values)[GATES]) {
  UNROLL
  for (int gate = 0; gate < GATES; ++gate) cell.inputs[port][gate] = values[gate];
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    rnn_persistent(const Sizes sizes, const LayerTensors tensors, float alpha) {
  extern __shared__ __align__(128) char shared_bytes[];
  static_assert(sizeof(Exchange::Shared) == EXCHANGE_BYTES && EXCHANGE_BYTES % sizeof(uint4) == 0);

  uindex_t slice = blockIdx.x / CLUSTER;
  const int direction = take_digit(&slice, sizes.directions);
  const int warp_in_cluster = (blockIdx.x % CLUSTER * THREADS + threadIdx.x) / WARP;
  const int channel = warp_in_cluster * kWarpChannels + lane_id() / kTileSequences;
  const auto slot = [&](int tile) {
    const int sequence = (slice * TILES + tile) * kTileSequences + lane_id() % kTileSequences;
    return Slot{tensors,
                sizes.hidden,
                direction,
                min(sequence, sizes.batch - 1),
                min(channel, sizes.hidden - 1),
                sequence < sizes.batch && channel < sizes.hidden};
  };
  // Steps past the last stand for the last, so that looking ahead needs no branch.
  const bool is_reversed = direction == 1 || sizes.is_first_reversed;
  const auto time_of = [&](int step) {
    return is_reversed ? max(sizes.steps - 1 - step, 0) : min(step, sizes.steps - 1);
  };

  Exchange exchange(*(Exchange::Shared*)shared_bytes, channel);
  await_previous_kernel();
  const StridedTensor& packed = tensors.of[kPackedWeights];
  const ResidentWeights weights((const uint4*)(packed.data + direction * packed.direction_stride) +
                                    warp_in_cluster * K_BLOCKS * GATES * WARP + lane_id(),
                                (uint4*)(shared_bytes + EXCHANGE_BYTES));

  Cell cells[TILES];
  StepInputs next_inputs[TILES];
  int lengths[TILES];
  SRC_T outgoing[TILES];
  for_each_tile([&](int tile) {
    cells[tile] = slot(tile).first_cell(alpha);
    next_inputs[tile] = slot(tile).load_inputs(time_of(0));
    lengths[tile] = slot(tile).length(sizes.steps);
    outgoing[tile] = NARROW(SRC_T, cells[tile].inputs[kState][0]);
  });
  exchange.send(outgoing);

  NO_UNROLL
  for (int step = 0; step < sizes.steps; ++step) {
    const int time = time_of(step);
    for_each_tile([&](int tile) {
      Cell& cell = cells[tile];
      set_gates(cell, kGates, next_inputs[tile].products);
      if (HAS_ATTENTION) cell.inputs[kAttention][0] = WIDEN(ATTENTION_T, next_inputs[tile].attention);
      cell.inputs[kActive][0] = time < lengths[tile] ? 1 : 0;
      next_inputs[tile] = slot(tile).load_inputs(time_of(step + 1));
      slot(tile).prefetch_inputs(time_of(step + PREFETCH_STEPS));
    });

    // A GRU that resets its state before the last gate's product exchanges that reset state too.
    constexpr int DIRECT_GATES = STAGE == kGru ? GATES - 1 : GATES;
    float recurrent[TILES][GATES] = {};
    weights.multiply<0, DIRECT_GATES>(exchange.receive(), recurrent);
    if (STAGE == kGru) {
      for_each_tile([&](int tile) {
        set_gates(cells[tile], kRecurrent, recurrent[tile]);
        gru_reset(&cells[tile]);
        outgoing[tile] = NARROW(SRC_T, slot(tile).is_real ? cells[tile].results[kSide][0] : 0);
      });
      exchange.send(outgoing);
      for_each_tile([&](int tile) {
        if (IS_TRAINING && slot(tile).is_real) slot(tile).at<SRC_T>(kSavedSides, time) = outgoing[tile];
      });
      weights.multiply<DIRECT_GATES, GATES>(exchange.receive(), recurrent);
    }

    for_each_tile([&](int tile) {
      Cell& cell = cells[tile];
      set_gates(cell, kRecurrent, recurrent[tile]);
      run_stage(&cell, STAGE);
      outgoing[tile] = NARROW(SRC_T, cell.results[kNextState][0]);
      cell.inputs[kState][0] = WIDEN(SRC_T, outgoing[tile]);
      cell.inputs[kCellState][0] = cell.results[kNextCellState][0];
    });
    // The other warps wait for the state, so it goes out before the stores to global memory.
    exchange.send(outgoing);
    for_each_tile([&](int tile) { slot(tile).store_step(cells[tile], time); });
  }

  for_each_tile([&](int tile) { slot(tile).store_last_state(cells[tile]); });
  exchange.finish();
}
