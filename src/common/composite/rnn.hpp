// The general form of a recurrent network. For each layer and direction, one product takes the inputs of all steps, and
// then a loop has a product and a stage of the cell for each step.
#pragma once

#include "common/composite/recipe.hpp"
#include "common/problems/rnn.hpp"

namespace anydnn::impl {

// The workspace depends on the sizes and types alone, so a backward pass may run on another device than its forward
// pass.
int64_t rnn_workspace_bytes(const RnnProblem& p);
void add_rnn_forward(const RnnProblem& p, Recipe& recipe);
void add_rnn_backward(const RnnProblem& p, Recipe& recipe);

// A Trace is what one layer and direction leaves behind. Each tensor is {steps, sequences, channels}, in the order of
// time. What is not kept has a stride of 0 along the steps.
struct Trace {
  // These two have a step more: the first state, which for a reversed direction lies last.
  Place states, cell_states;
  Place gates, side;
  bool is_reversed = false;

  // These return the state before each step, and after it.
  Place before(const Place& all, int64_t channels) const { return window(all, is_reversed, channels); }
  Place after(const Place& all, int64_t channels) const { return window(all, !is_reversed, channels); }
  // These return the state before the first step, and after the last.
  Place first(const Place& all, int64_t channels) const { return end(all, is_reversed, channels); }
  Place last(const Place& all, int64_t channels) const { return end(all, !is_reversed, channels); }

 private:
  int64_t steps() const { return states.tensor.size(0) - 1; }
  Place window(const Place& all, bool is_later, int64_t channels) const {
    return all.slice(0, is_later ? 1 : 0, steps()).slice(2, 0, channels);
  }
  Place end(const Place& all, bool is_later, int64_t channels) const {
    return all.at(is_later ? steps() : 0).slice(1, 0, channels);
  }
};

// This is what both passes need.
class RnnPass {
 protected:
  RnnPass(const RnnProblem& problem, Recipe& steps);

  // These return an argument, or its part for a layer and direction. They are empty if it is absent.
  Place given(int key) const;
  Place given(int key, int64_t layer, int64_t direction) const { return given(key).at(layer).at(direction); }
  // Returns weights as a matrix with the gates side by side.
  Place matrix(int key, int64_t layer, int64_t direction) const { return given(key, layer, direction).joined(1); }
  // Returns the bias as one row with the gates side by side.
  Place biases(int64_t layer, int64_t direction) const {
    return given(ANYDNN_ARG_BIAS, layer, direction).joined(0).with_leading_axis();
  }
  // Returns the columns of some gates, which are the last axis.
  Place gates_of(const Place& all, int64_t first, int64_t count) const {
    return all.slice(all.tensor.rank() - 1, first * hidden, count * hidden);
  }
  Place scratch(const Dims& sizes, DataType own_type);
  Trace trace_in_workspace(int64_t layer, int64_t direction) const;
  // Returns src_layer with the steps and sequences as one axis, and with zeros past each sequence's end.
  Place inputs();
  void copy_or_clear(const Place& from, const Place& to);
  // Returns the channels of dst_layer to which a direction contributes.
  Place part_of_dst(int64_t direction) const;
  // Joins the last layer's outputs in dst_layer, with zeros past each sequence's end.
  void add_to_dst(const Place& outputs, int64_t direction);

  // Each place is {sequences or 1, channels of all its gates}, or has a single channel. Empty ones are left out.
  using Ports = std::map<CellPort, Place>;
  void add_stage(CellStage stage, int64_t rows, int64_t columns, const Ports& inputs, const Ports& outputs);

  const RnnProblem& p;
  Recipe& recipe;
  const DataType type;  // The factors of all products have this type.
  const int64_t hidden;
  Place active;  // It is {steps, sequences, 1}, and empty without lengths.
};

// Returns a row-major tensor whose rows start at whole vectors. Unless it `is_kept`, all steps share one place.
Tensor rnn_buffer(const Dims& sizes, DataType type, bool is_kept = true);
// Returns the tensors of a trace, without their sources.
Trace trace_layout(const RnnProblem& p, bool is_kept);

}  // namespace anydnn::impl
