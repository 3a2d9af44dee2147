#include "reference/rnn.hpp"

#include <cmath>

#include "check/tape.hpp"

namespace bench {
namespace {

using anydnn::algorithm;
using anydnn::rnn_direction;
using Matrix = Tape::Matrix;

class Network {
 public:
  Network(const RnnDefinition& definition, const Tensors& tensors)
      : definition_(definition),
        tensors_(tensors),
        is_backward_(tensors.contains(ANYDNN_ARG_DIFF_DST_LAYER)),
        tape_(is_backward_),
        steps_(dims_of(ANYDNN_ARG_SRC_LAYER)[0]),
        batch_(dims_of(ANYDNN_ARG_SRC_LAYER)[1]),
        directions_(dims_of(ANYDNN_ARG_WEIGHTS_LAYER)[1]),
        hidden_(dims_of(ANYDNN_ARG_WEIGHTS_LAYER)[4]) {}

  std::map<int, std::vector<double>> run() {
    for (int64_t direction = 0; direction < directions_; ++direction) {
      std::vector<Matrix> sequence;
      sequence.reserve(steps_);
      for (int64_t t = 0; t < steps_; ++t)
        sequence.push_back(input(ANYDNN_ARG_SRC_LAYER, t, batch_, dims_of(ANYDNN_ARG_SRC_LAYER)[2]));
      for (int64_t layer = 0; layer < dims_of(ANYDNN_ARG_WEIGHTS_LAYER)[0]; ++layer)
        run_layer(layer * directions_ + direction,
                  direction == 1 || definition_.direction == rnn_direction::unidirectional_right2left, sequence);
      const bool is_joined = definition_.direction == rnn_direction::bidirectional_concat;
      for (int64_t t = 0; t < steps_; ++t)
        output(ANYDNN_ARG_DST_LAYER, t, sequence[t], is_joined ? 2 : 1, is_joined ? direction : 0);
    }
    if (!is_backward_) return results_;
    tape_.go_back();
    for (const auto& [arg, part, matrix] : inputs_) {
      std::vector<double>& gradients = results_[arg + kGradientOffset];
      gradients.resize(tensors_.at(arg).size());
      for (size_t i = 0; i < matrix->gradients.size(); ++i)
        gradients[part * matrix->gradients.size() + i] += matrix->gradients[i];
    }
    return results_;
  }

 private:
  struct State {
    Matrix h, c;
  };
  struct Weights {
    Matrix layer, iter, bias, peephole, projection;
  };

  const Dims& dims_of(int arg) const { return tensors_.at(arg).dims(); }

  // Returns matrix number `part` of a tensor, or zeros if that is absent.
  Matrix input(int arg, int64_t part, int64_t rows, int64_t columns) {
    Matrix matrix = tape_.zeros(rows, columns);
    if (!tensors_.contains(arg)) return matrix;
    for (int64_t i = 0; i < rows * columns; ++i) matrix->values[i] = tensors_.at(arg)[part * rows * columns + i];
    if (is_backward_) inputs_.emplace_back(arg, part, matrix);
    return matrix;
  }

  // Adds a matrix to a result, as one of `shares` that lie side by side, and gives it the gradient there.
  void output(int arg, int64_t part, const Matrix& matrix, int64_t shares = 1, int64_t share = 0) {
    std::vector<double>& values = results_[arg];
    values.resize(std::max(values.size(), (part + 1) * shares * matrix->values.size()));
    for (int64_t i = 0; i < std::ssize(matrix->values); ++i) {
      const int64_t place =
          ((part * matrix->rows + i / matrix->columns) * shares + share) * matrix->columns + i % matrix->columns;
      values[place] += matrix->values[i];
      if (tensors_.contains(arg + kGradientOffset)) matrix->gradients[i] += tensors_.at(arg + kGradientOffset)[place];
    }
  }

  Matrix sigmoid(const Matrix& x) {
    return tape_.apply(x, [](double a) { return std::pair(1 / (1 + std::exp(-a)), 1 / (2 + 2 * std::cosh(a))); });
  }
  Matrix tanh(const Matrix& x) {
    return tape_.apply(x, [](double a) { return std::pair(std::tanh(a), std::pow(std::cosh(a), -2)); });
  }
  Matrix complement(const Matrix& x) {
    return tape_.apply(x, [](double a) { return std::pair(1 - a, -1.); });
  }
  Matrix rounded(const Matrix& x) {
    return tape_.apply(x, [type = definition_.type](double a) { return std::pair(round_to(type, a), 1.); });
  }
  Matrix mix(const Matrix& share, const Matrix& a, const Matrix& b) {
    return tape_.plus(tape_.times(a, share), tape_.times(b, complement(share)));
  }
  Matrix gate(const Matrix& all, int64_t number) { return tape_.columns(all, number * hidden_, hidden_); }

  State step(const Weights& w, const Matrix& x, const State& before, int64_t t) {
    const Matrix from_input = tape_.plus(tape_.product(x, w.layer), tape_.columns(w.bias, 0, w.layer->columns));
    const Matrix from_state = tape_.product(before.h, w.iter);
    const Matrix total = tape_.plus(from_input, from_state);
    if (definition_.cell == algorithm::vanilla_rnn) {
      if (definition_.activation != algorithm::eltwise_relu)
        return {definition_.activation == algorithm::eltwise_tanh ? tanh(total) : sigmoid(total), before.c};
      return {tape_.apply(total, [alpha = double{definition_.alpha}](
                                     double a) { return a > 0 ? std::pair(a, 1.) : std::pair(alpha * a, alpha); }),
              before.c};
    }
    if (definition_.cell == algorithm::vanilla_lstm) {
      const auto peeping = [&](int64_t number, int64_t hole, const Matrix& c) {
        return sigmoid(tape_.plus(gate(total, number), tape_.times(c, gate(w.peephole, hole))));
      };
      const Matrix c = tape_.plus(tape_.times(peeping(1, 1, before.c), before.c),
                                  tape_.times(peeping(0, 0, before.c), tanh(gate(total, 2))));
      const Matrix h = tape_.times(peeping(3, 2, c), tanh(c));
      return {w.projection ? tape_.product(rounded(h), w.projection) : h, c};
    }
    const Matrix reset = sigmoid(gate(total, 1));
    const Matrix term = definition_.cell == algorithm::lbr_gru || definition_.cell == algorithm::lbr_augru
                            ? tape_.times(reset, tape_.plus(gate(from_state, 2), gate(w.bias, 3)))
                            : gate(tape_.product(rounded(tape_.times(reset, before.h)), w.iter), 2);
    const Matrix update =
        tape_.times(sigmoid(gate(total, 0)), complement(input(ANYDNN_ARG_AUGRU_ATTENTION, t, batch_, 1)));
    return {mix(update, before.h, tanh(tape_.plus(gate(from_input, 2), term))), before.c};
  }

  // Replaces the sequence by the layer's outputs. `part` counts layers and directions together.
  void run_layer(int64_t part, bool is_reversed, std::vector<Matrix>& sequence) {
    const auto matrix = [&](int arg) {
      return input(arg, part, dims_of(arg)[2], product({dims_of(arg).begin() + 3, dims_of(arg).end()}));
    };
    const Weights w{matrix(ANYDNN_ARG_WEIGHTS_LAYER), matrix(ANYDNN_ARG_WEIGHTS_ITER),
                    input(ANYDNN_ARG_BIAS, part, 1, dims_of(ANYDNN_ARG_BIAS)[2] * hidden_),
                    input(ANYDNN_ARG_WEIGHTS_PEEPHOLE, part, 1, 3 * hidden_),
                    tensors_.contains(ANYDNN_ARG_WEIGHTS_PROJECTION) ? matrix(ANYDNN_ARG_WEIGHTS_PROJECTION) : nullptr};
    State state{input(ANYDNN_ARG_SRC_ITER, part, batch_, w.iter->rows),
                input(ANYDNN_ARG_SRC_ITER_C, part, batch_, hidden_)};
    for (int64_t count = 0; count < steps_; ++count) {
      const int64_t t = is_reversed ? steps_ - 1 - count : count;
      State next = step(w, sequence[t], state, t);
      sequence[t] = next.h = rounded(next.h);
      if (tensors_.contains(ANYDNN_ARG_LENGTHS)) {
        const Matrix active = tape_.zeros(batch_, 1);
        for (int64_t n = 0; n < batch_; ++n)
          active->values[n] = static_cast<float>(t) < tensors_.at(ANYDNN_ARG_LENGTHS)[n] ? 1 : 0;
        sequence[t] = tape_.times(next.h, active);
        next = {mix(active, next.h, state.h), mix(active, next.c, state.c)};
      }
      state = next;
    }
    output(ANYDNN_ARG_DST_ITER, part, state.h);
    output(ANYDNN_ARG_DST_ITER_C, part, state.c);
  }

  const RnnDefinition& definition_;
  const Tensors& tensors_;
  bool is_backward_;
  Tape tape_;
  int64_t steps_, batch_, directions_, hidden_;
  std::vector<std::tuple<int, int64_t, Matrix>> inputs_;
  std::map<int, std::vector<double>> results_;
};

}  // namespace

std::map<int, std::vector<double>> run_rnn(const RnnDefinition& definition, const Tensors& tensors) {
  return Network(definition, tensors).run();
}

}  // namespace bench
