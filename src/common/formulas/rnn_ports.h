// The vocabulary of rnn_cells.h, in C++, CUDA and OpenCL C.
#pragma once

#if defined(__cplusplus) && !defined(__CUDACC_RTC__)
namespace anydnn::impl {
#endif

// A port is a tensor of {sequences, gates, channels} at one step of time. Sizes of 1 broadcast.
enum CellPort {
  kGates,      // This is the product of the input, with the bias. Training leaves here what the backward pass needs.
  kRecurrent,  // This is the product that was made last: of the state, or backward of a gradient.
  kExtraBias,  // This is the fourth bias of a cell that is linear before reset.
  kPeephole,
  kAttention,
  kLengths,
  kActive,  // It is 1 until a sequence has ended, and then 0.
  kState,
  kCellState,
  kNextState,
  kNextCellState,
  kSide,  // This is an LSTM's state before its projection, a GRU's r * h, or the term that an LBR cell resets.
  kDiffOutput,
  kDiffState,  // This and the next come from the later step, and are replaced by those for the earlier.
  kDiffCellState,
  kDiffGates,
  kDiffRecurrent,  // This is the gradient of the last product of the step, where it is not kDiffGates.
  kDiffSide,       // These are the terms of the gradient of the peepholes, or of the attention.
  kCellPorts
};

// A stage is what happens between two matrix products.
enum CellStage {
  kMarkActive,
  kVanilla,
  kLstm,
  kGruReset,
  kGru,
  kLbrGru,
  kVanillaBackward,
  kProjectionBackward,
  kLstmBackward,
  kGruBackward,
  kGruResetBackward
};

enum CellActivation { kRelu, kTanh, kLogistic };

#if defined(__cplusplus) && !defined(__CUDACC_RTC__)
}  // namespace anydnn::impl
#endif
