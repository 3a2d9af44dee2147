// What the host and the persistent kernel agree on. It is both C++ and CUDA.
#pragma once

#ifndef __CUDACC_RTC__
namespace anydnn::impl::cuda {
#endif

constexpr int kWarpChannels = 8;   // A warp computes all gates of this many channels of the state.
constexpr int kTileSequences = 4;  // One mma.sync serves this many sequences,
constexpr int kBlockOfK = 32;      // and sums over this many channels of their states.

// These are the tensors of one layer. Those from kSavedCellStates on may be absent.
enum LayerOperand {
  kInputProducts,  // They have the bias, and all gates side by side. Training replaces them with the gates.
  kPackedWeights,
  kOutputs,
  kSavedCellStates,  // Training writes this and the next for the backward pass.
  kSavedSides,
  kFirstState,
  kFirstCellState,
  kLastState,
  kLastCellState,
  kResetBias,
  kPeepholes,
  kAttentions,
  kSequenceLengths,
  kLayerOperands
};

// A tensor of {directions, steps, sequences, channels}. The strides are in bytes, and 0 where it lacks an axis.
struct StridedTensor {
  char* data;  // It is null if the tensor is absent.
  long long direction_stride, step_stride, sequence_stride, channel_stride;
};

struct LayerTensors {
  StridedTensor of[kLayerOperands];
};

#ifndef __CUDACC_RTC__
}  // namespace anydnn::impl::cuda
#endif
