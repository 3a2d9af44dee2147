#include "common/dispatch/bias_gradient.hpp"

#include "common/tensor/window.hpp"

namespace anydnn::impl {
namespace {

class ThenChannelSum final : public Executable {
 public:
  ThenChannelSum(std::unique_ptr<Executable> first, const Candidate& sum, int diff_dst, Device& device)
      : first_(std::move(first)), problem_(sum.problem), sum_(sum.recipe(*problem_, device)), diff_dst_(diff_dst) {}

  void run(const Args& args, Queue& queue) const override {
    first_->run(args, queue);
    Args own = args;  // the scratchpad is free again
    own.set(ANYDNN_ARG_SRC, args[diff_dst_]);
    own.set(ANYDNN_ARG_DST, args[ANYDNN_ARG_DIFF_BIAS]);
    sum_->run(own, queue);
  }

 private:
  std::unique_ptr<Executable> first_;
  std::shared_ptr<const Problem> problem_;  // sum_ refers to it
  std::unique_ptr<Executable> sum_;
  int diff_dst_;
};

}  // namespace

std::vector<Argument> ChannelSumProblem::main_arguments() const {
  std::vector<Argument> result{{.id = ANYDNN_ARG_SRC, .tensor = src}, output(ANYDNN_ARG_DST, dst)};
  result.back().streamed = false;
  return result;
}

void add_bias_gradient(Answer<Recipe>& answer, const Problem& problem, const Target& target) {
  const std::vector<Argument> all = problem.arguments();
  const Argument& diff_dst =
      *std::find_if(all.begin(), all.end(), [](const Argument& a) { return a.key == ANYDNN_ARG_DIFF_DST; });
  ChannelSumProblem p;
  p.attr.scratchpad_limit = problem.attr.scratchpad_limit;
  p.aligned = problem.aligned;
  p.src = as_ncdhw(diff_dst.tensor);
  p.dst = as_ncdhw(problem.diff_bias.with_implied_axes(0, 1));
  const Ranking ranking = rank(p, {&target, 1});
  if (ranking.candidates.empty()) {
    answer = decline("nothing on its device sums diff_dst {} for the bias", diff_dst.tensor);
    return;
  }
  const Candidate& sum = ranking.candidates.front();
  for (Offer<Recipe>& offer : answer.offers) {
    offer.us += sum.us;
    offer.needs_alignment = offer.needs_alignment || sum.needs_alignment;
    offer.scratch.reserve(sum.scratch_bytes);
    offer.plan = [first = std::move(offer.plan), sum, id = diff_dst.id](const Problem& settled, Device& device) {
      return std::make_unique<ThenChannelSum>(first(settled, device), sum, id, device);
    };
  }
}

}  // namespace anydnn::impl
