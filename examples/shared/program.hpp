// A model as a list of primitives with their arguments.
#pragma once

#include <unordered_map>

#include "shared/graph.hpp"
#include "shared/model_files.hpp"

namespace example {

class Program {
 public:
  using Arguments = std::unordered_map<int, anydnn::memory>;

  explicit Program(anydnn::stream queue) : queue_(std::move(queue)) {}

  const anydnn::stream& queue() const { return queue_; }
  // The primitive starts to compile at once, while the caller goes on to describe the next.
  void add(const anydnn::primitive_desc& descriptor, Arguments arguments) {
    steps_.emplace_back(anydnn::primitive(descriptor), std::move(arguments));
  }

  // Enqueues every step. On CUDA, the second run records a graph, which it and all later runs launch.
  void run();
  // Runs it in short bursts, and returns the median time of one run in microseconds.
  double time_us(const std::function<void()>& before_each_burst = [] {});

 private:
  void enqueue() const;

  anydnn::stream queue_;
  std::vector<std::pair<anydnn::primitive, Arguments>> steps_;
  int64_t runs_ = 0;
  Launch graph_;
};

// These make the attributes of the usual fusions.
anydnn::primitive_attr adding_to_dst();
anydnn::primitive_attr followed_by(anydnn::algorithm eltwise, float alpha = 0);
anydnn::primitive_attr adding(const anydnn::memory& addend);
// A primitive with the attributes of `adding` takes the addend by this key.
constexpr int kAddend = ANYDNN_ARG_ATTR_MULTIPLE_POST_OP(0) | ANYDNN_ARG_SRC_1;

// Returns `heads` heads of a matrix that has a row for each token of each sequence, from `first_head` on, as
// {batch, heads, tokens, head size}. Nothing is copied.
anydnn::memory heads_of(const anydnn::memory& rows, anydnn::memory::dim batch, anydnn::memory::dim first_head,
                        anydnn::memory::dim heads, anydnn::memory::dim head_size);

// Adds linear layers with biases, whose names follow a prefix. Several of one size become one product, whose results
// lie side by side. `more` has the arguments of the attributes.
void add_linear(Program& program, const Weights& weights, const std::string& prefix,
                const std::vector<std::string>& names, const anydnn::memory& src, const anydnn::memory& dst,
                anydnn::primitive_attr attr = {}, Program::Arguments more = {});
// Adds attention without a mask. Each row of `qkv` has a token's queries, keys and values.
void add_self_attention(Program& program, const anydnn::memory& qkv, const anydnn::memory& dst,
                        anydnn::memory::dim batch, anydnn::memory::dim heads);

}  // namespace example
