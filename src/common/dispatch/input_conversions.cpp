#include "common/dispatch/input_conversions.hpp"

#include "common/problems/elementwise.hpp"

namespace anydnn::impl {
namespace {

struct Pass {
  int id;
  Candidate candidate;
  Slot result = {};
};

class PreludesThen final : public Executable {
 public:
  PreludesThen(std::vector<Pass> passes, std::shared_ptr<const Problem> inner, const Recipe& recipe, Device& device)
      : passes_(std::move(passes)), inner_(std::move(inner)), last_(recipe(*inner_, device)) {
    for (const Pass& pass : passes_) kernels_.push_back(pass.candidate.recipe(*pass.candidate.problem, device));
  }

  void run(const Args& args, Queue& queue) const override {
    Args converted = args;
    for (size_t i = 0; i < passes_.size(); ++i) {
      Args own = converted;
      own.set(ANYDNN_ARG_SRC, args[passes_[i].id]);
      own.set(ANYDNN_ARG_DST, args[passes_[i].result]);
      kernels_[i]->run(own, queue);
      converted.set(passes_[i].id, args[passes_[i].result]);
    }
    last_->run(converted, queue);
  }

 private:
  std::vector<Pass> passes_;
  std::shared_ptr<const Problem> inner_;  // last_ refers to it
  std::unique_ptr<Executable> last_;
  std::vector<std::unique_ptr<Executable>> kernels_;
};

}  // namespace

void convert_first(Problem& problem, int id, Tensor& tensor, DataType type, Epilogue steps) {
  const Tensor stored = tensor.any ? tensor.laid_out(row_major_order(tensor.rank())) : tensor;
  tensor = stored.retyped(type).laid_out(stored.order());
  checked_size(tensor.elements(), size_of(type), 0, "the converted tensor's size in bytes");
  problem.preludes.push_back({id, stored, tensor, std::move(steps)});
}

void expand_groups_first(Problem& problem, int id, const Tensor& tensor) {
  for (const int arg : {ANYDNN_ARG_ATTR_SCALES | id, ANYDNN_ARG_ATTR_ZERO_POINTS | id}) {
    const Tensor full = quantization_operand(problem.attr, arg, tensor).tensor;
    if (!full || !problem.attr.quantization.at(arg).has_groups()) continue;
    const Dims& groups = problem.attr.quantization.at(arg).groups;
    require(tensor.rank() >= 2, "{} has groups, which need 2 dimensions, but the tensor is {}", argument_name(arg),
            tensor);
    // Each of the last two axes becomes the groups and the places within one, along which the values broadcast.
    Dims from{1};
    for (int d = 0; d + 2 < full.rank(); ++d) from[0] *= full.size(d);
    Dims to = from;
    for (const int i : {0, 1}) {
      const int d = full.rank() - 2 + i;
      const bool is_divided = full.size(d) > 1 && !tensor.axes[d].open_size;
      require(!is_divided || full.size(d) % groups[i] == 0,
              "{} has groups of {}, which do not divide dimension {} of {}", argument_name(arg), groups, d, tensor);
      const int64_t group = is_divided ? groups[i] : 1;
      from.insert(from.end(), {full.size(d) / group, 1});
      to.insert(to.end(), {full.size(d) / group, group});
    }
    problem.preludes.push_back({arg, Tensor::row_major(from, full.type), Tensor::row_major(to, full.type), {}});
  }
}

void add_preludes(Answer<Recipe>& answer, const std::shared_ptr<const Problem>& inner,
                  const std::vector<Prelude>& preludes, const Target& target) {
  std::vector<Pass> passes;
  for (auto prelude = preludes.rbegin(); prelude != preludes.rend(); ++prelude) {
    if (prelude->to.elements() == 0) continue;
    const bool is_streamed = prelude->id < ANYDNN_ARG_ATTR_SCALES;
    ElementwiseProblem p = ElementwiseProblem::copy(prelude->from, prelude->to, inner->aligned && is_streamed);
    p.epilogue = prelude->epilogue;
    const Ranking ranking = rank(p, {&target, 1});
    if (ranking.candidates.empty()) {
      answer = decline("nothing on its device converts {} {}", argument_name(prelude->id), prelude->from);
      return;
    }
    passes.push_back({prelude->id, ranking.candidates.front()});
  }
  for (Offer<Recipe>& offer : answer.offers) {
    for (const Pass& pass : passes) offer.scratch.reserve(pass.candidate.scratch_bytes);
    for (Pass& pass : passes) {
      pass.result = offer.scratch.book(pass.candidate.problem->dst);
      offer.us += pass.candidate.us;
      offer.needs_alignment = offer.needs_alignment || pass.candidate.needs_alignment;
    }
    offer.plan = [passes, inner, recipe = std::move(offer.plan)](const Problem& /*outer*/, Device& device) {
      return std::make_unique<PreludesThen>(passes, inner, recipe, device);
    };
  }
}

}  // namespace anydnn::impl
