#pragma once

#include <array>

#include "common/core/problem.hpp"
#include "common/formulas/rnn_ports.h"

namespace anydnn::impl {

// The key of a gradient is that of its tensor plus this.
constexpr int kGradientOffset = ANYDNN_ARG_DIFF_SRC - ANYDNN_ARG_SRC;

// Describes a whole recurrent network in either pass. Its src and dst are copies of src_layer and dst_layer.
struct RnnProblem : ProblemOf<RnnProblem> {
  std::map<int, Tensor> tensors;  // It has those that are present, by their keys. All have layouts.
  rnn_direction direction = rnn_direction::undef;
  CellActivation activation = kTanh;
  float alpha = 0;
  bool overwrites_gradients = false;

  bool has(int key) const { return tensors.contains(key); }
  bool is_backward() const { return prop == prop_kind::backward; }
  bool is_lstm() const { return alg == algorithm::vanilla_lstm; }
  bool is_linear_before_reset() const { return alg == algorithm::lbr_gru || alg == algorithm::lbr_augru; }
  bool resets_state() const { return alg == algorithm::vanilla_gru || alg == algorithm::vanilla_augru; }
  bool is_gru() const { return is_linear_before_reset() || resets_state(); }
  bool is_projected() const { return has(ANYDNN_ARG_WEIGHTS_PROJECTION); }
  CellStage forward_stage() const { return is_lstm() ? kLstm : resets_state() ? kGru : is_gru() ? kLbrGru : kVanilla; }
  bool is_reversed(int64_t own_direction) const {
    return own_direction == 1 || direction == rnn_direction::unidirectional_right2left;
  }

  int64_t steps() const { return src.size(0); }
  int64_t batch() const { return src.size(1); }
  int64_t layers() const { return tensors.at(ANYDNN_ARG_WEIGHTS_LAYER).size(0); }
  int64_t directions() const { return direction >= rnn_direction::bidirectional_concat ? 2 : 1; }
  int64_t gates() const { return is_lstm() ? 4 : is_gru() ? 3 : 1; }
  // These are oneDNN's SLC, SIC, DHC and DIC.
  int64_t input_channels() const { return src.size(2); }
  int64_t first_state_channels() const { return tensors.at(ANYDNN_ARG_WEIGHTS_ITER).size(2); }
  int64_t hidden_channels() const { return tensors.at(ANYDNN_ARG_WEIGHTS_LAYER).size(4); }
  int64_t state_channels() const {
    return is_projected() ? tensors.at(ANYDNN_ARG_WEIGHTS_PROJECTION).size(3) : hidden_channels();
  }

  int key_for(query what, int index) const override {
    // oneDNN counts the weights as those of the layer and of the state, any peepholes and projection, and the bias.
    if (what != query::weights_md && what != query::diff_weights_md) return Problem::key_for(what, index);
    int present = 0;
    for (const int key : {ANYDNN_ARG_WEIGHTS_LAYER, ANYDNN_ARG_WEIGHTS_ITER, ANYDNN_ARG_WEIGHTS_PEEPHOLE,
                          ANYDNN_ARG_WEIGHTS_PROJECTION, ANYDNN_ARG_BIAS}) {
      if (!has(key)) continue;
      if (index == present) return key + (what == query::weights_md ? 0 : kGradientOffset);
      ++present;
    }
    return 0;
  }
  std::string details() const override {
    return fmt::format("direction {} activation {}", static_cast<int>(direction), static_cast<int>(activation));
  }
  bool operator==(const RnnProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override {
    std::vector<Argument> all;
    for (const auto& [key, tensor] : tensors) {
      const bool is_result = key >= ANYDNN_ARG_DST_LAYER && key <= ANYDNN_ARG_DST_ITER_C;
      const bool is_diff_weights = key >= ANYDNN_ARG_DIFF_WEIGHTS_LAYER;
      const bool is_diff_src = key >= ANYDNN_ARG_DIFF_SRC_LAYER && key <= ANYDNN_ARG_DIFF_AUGRU_ATTENTION;
      const bool written = is_backward() ? is_diff_src || is_diff_weights : is_result || key == ANYDNN_ARG_WORKSPACE;
      // The last states may replace the first, so that one call leads to the next.
      const bool is_last_state = !is_backward() && (key == ANYDNN_ARG_DST_ITER || key == ANYDNN_ARG_DST_ITER_C);
      all.push_back({.id = key,
                     .tensor = tensor,
                     .written = written,
                     .read = !written || (is_diff_weights && !overwrites_gradients),
                     .streamed = key != ANYDNN_ARG_LENGTHS,
                     .may_replace = is_last_state ? key - ANYDNN_ARG_DST + ANYDNN_ARG_SRC : 0});
    }
    return all;
  }
};

// Describes one stage of a cell at one step of time. No descriptor makes it. Its dst is no argument, and only gives the
// sizes {sequences, 1, channels}.
struct CellProblem : ProblemOf<CellProblem> {
  struct Port {
    Tensor tensor;  // It is empty if the port is absent.
    bool read = false;
    bool written = false;
    bool operator==(const Port&) const = default;
  };
  CellStage stage = kVanilla;
  CellActivation activation = kTanh;
  float alpha = 0;
  std::array<Port, kCellPorts> ports;

  int64_t rows() const { return dst.size(0); }
  int64_t columns() const { return dst.size(2); }
  // Returns the sizes to which a port broadcasts.
  Dims sizes_of(int port) const { return {rows(), ports.at(port).tensor.size(1), columns()}; }
  static int id_of(int port) { return kArgFirstPort + port; }
  bool operator==(const CellProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override {
    std::vector<Argument> all;
    for (int port = 0; port < kCellPorts; ++port) {
      if (const auto& [tensor, read, written] = ports.at(port); tensor)
        all.push_back({.id = id_of(port), .tensor = tensor, .written = written, .read = read, .streamed = false});
    }
    return all;
  }
};

}  // namespace anydnn::impl
