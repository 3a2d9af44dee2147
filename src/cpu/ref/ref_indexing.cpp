// The references for the primitives that look things up by index: gather, scatter, top_k and rotary embedding.
#include <numeric>

#include "common/problems/indexing.hpp"
#include "common/problems/rotary.hpp"
#include "cpu/ref/reference.hpp"

namespace anydnn::impl::cpu {
namespace {

// Returns `at` with the index that it meets on the axis, unless `indexed` is too short for that.
std::optional<Index> follow(const IndexedProblem& p, const Args& args, Index at, const Tensor& indexed) {
  at[p.axis] = static_cast<int64_t>(load_broadcast(p.indices, args[ANYDNN_ARG_INDICES], at));
  return at[p.axis] >= 0 && at[p.axis] < indexed.size(p.axis) ? std::optional(at) : std::nullopt;
}

double src_at(const Problem& p, const Args& args, const Index& at) {
  return load_broadcast(p.src, args[ANYDNN_ARG_SRC], at);
}

struct RefGather : Reference<RefGather, GatherProblem> {
  using Reference::Reference;
  static double cost(const GatherProblem& /*problem*/) { return 10; }

  void run(const Args& args, Queue& /*queue*/) const {
    for_each_index(p_.dst, cost(p_), [&](const Index& at) {
      const std::optional<Index> from = follow(p_, args, at, p_.src);
      store_result(p_, args, at, [&] { return from ? src_at(p_, args, *from) : 0; });
    });
  }
};

struct RefScatter : Reference<RefScatter, ScatterProblem> {
  using Reference::Reference;
  static double cost(const ScatterProblem& /*problem*/) { return 100; }

  void run(const Args& args, Queue& /*queue*/) const {
    const int64_t count = p_.src.size(p_.axis);
    const auto run_line = [&](Index at) {
      std::map<int64_t, double> results;  // They are keyed by their offsets, and rounded to dst's type only once.
      for (at[p_.axis] = 0; at[p_.axis] < count; ++at[p_.axis]) {
        const std::optional<Index> to = follow(p_, args, at, p_.dst);
        if (!to) continue;
        const double old = load_broadcast(p_.dst, args[ANYDNN_ARG_DST], *to);
        double& result = results.try_emplace(offset_of(p_.dst, *to), old).first->second;
        result = p_.alg == algorithm::scatter_add ? result + src_at(p_, args, at) : src_at(p_, args, at);
      }
      for (const auto& [offset, result] : results) store(p_.dst.type, args[ANYDNN_ARG_DST].as(), offset, result);
    };
    for_each_index(p_.src, cost(p_) * static_cast<double>(count), run_line, p_.axis);
  }
};

struct RefTopK : Reference<RefTopK, TopKProblem> {
  using Reference::Reference;
  static double cost(const TopKProblem& p) {
    return 100. * static_cast<double>(p.length()) / static_cast<double>(p.k());
  }

  void run(const Args& args, Queue& /*queue*/) const {
    const auto run_line = [&](Index at) {
      std::vector<double> values;
      for (at[p_.axis] = 0; at[p_.axis] < p_.length(); ++at[p_.axis]) values.push_back(src_at(p_, args, at));
      const auto is_less = [](double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); };
      std::vector<int32_t> order(values.size());
      std::iota(order.begin(), order.end(), 0);
      std::stable_sort(order.begin(), order.end(), [&](int32_t a, int32_t b) {
        return p_.wants_largest() ? is_less(values[b], values[a]) : is_less(values[a], values[b]);
      });
      for (int64_t& n = at[p_.axis] = 0; n < p_.k(); ++n) {
        store(DataType::s32, args[ANYDNN_ARG_INDICES].as(), offset_of(p_.indices, at), order[n]);
        store_result(p_, args, at, [&] { return values[order[n]]; });
      }
    };
    for_each_index(p_.dst, cost(p_) * static_cast<double>(p_.k()), run_line, p_.axis);
  }
};

struct RefRotary : Reference<RefRotary, RotaryProblem> {
  using Reference::Reference;
  static double cost(const RotaryProblem& /*problem*/) { return 30; }

  void run(const Args& args, Queue& /*queue*/) const {
    constexpr int kChannel = RotaryProblem::kChannel;
    const int64_t size = p_.src.size(kChannel);
    const auto run_row = [&](Index at) {
      const int64_t position = p_.positions
                                   ? static_cast<int64_t>(load_broadcast(p_.positions, args[ANYDNN_ARG_POSITIONS], at))
                                   : at[RotaryProblem::kToken];
      std::vector<double> row;
      for (at[kChannel] = 0; at[kChannel] < size; ++at[kChannel]) row.push_back(src_at(p_, args, at));
      for (int64_t pair = 0; pair < p_.pairs(); ++pair) {
        const auto entry = [&](int id) {
          return position >= 0 && position < p_.angles.size(0) ? load_broadcast(p_.angles, args[id], {position, pair})
                                                               : 0;
        };
        const double cosine = entry(ANYDNN_ARG_COS);
        const double sine = entry(ANYDNN_ARG_SIN) * p_.sine_sign();
        double& x = row[pair * p_.pair_step()];
        double& y = row[pair * p_.pair_step() + p_.partner_distance()];
        std::tie(x, y) = std::pair(x * cosine - y * sine, y * cosine + x * sine);
      }
      for (at[kChannel] = 0; at[kChannel] < size; ++at[kChannel])
        store_result(p_, args, at, [&] { return row[at[kChannel]]; });
    };
    for_each_index(p_.dst, cost(p_) * static_cast<double>(size), run_row, kChannel);
  }
};

}  // namespace

Implementation ref_gather() { return describe<RefGather>("ref_gather").as_reference(); }
Implementation ref_scatter() { return describe<RefScatter>("ref_scatter").as_reference(); }
Implementation ref_top_k() { return describe<RefTopK>("ref_top_k").as_reference(); }
Implementation ref_rotary() { return describe<RefRotary>("ref_rotary").as_reference(); }

}  // namespace anydnn::impl::cpu
