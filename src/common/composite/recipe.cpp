#include "common/composite/recipe.hpp"

#include "common/problems/elementwise.hpp"
#include "common/problems/matmul.hpp"
#include "common/problems/reduction.hpp"

namespace anydnn::impl {
namespace {

// Returns the place with its tensor changed by `change`, unless it is empty.
template <class Change>
Place viewed(Place place, Change change) {
  if (place) change(place.tensor, place);
  return place;
}

MatmulProblem product_of(const Problem& parent, const Tensor& a, const Tensor& b, const Tensor& result) {
  MatmulProblem p;
  p.kind = primitive::kind::matmul;
  p.attr.fpmath = parent.attr.fpmath;
  p.src = a;
  p.weights = b;
  p.dst = result;
  return p;
}

}  // namespace

Place Place::slice(int axis, int64_t first, int64_t count) const {
  return viewed(*this, [&](Tensor& t, Place& place) {
    place.offset_bytes += bytes_for(t.type, first * t.stride(axis));
    t.axes[axis].size = t.axes[axis].padded = count;
  });
}

Place Place::at(int64_t index) const {
  return viewed(slice(0, index, 1), [](Tensor& t, Place& /*place*/) { t.axes.erase(t.axes.begin()); });
}

Place Place::each(bool reversed) const {
  if (!tensor) return {};
  Place first = at(reversed ? std::max<int64_t>(tensor.size(0) - 1, 0) : 0);
  first.advance_bytes = (reversed ? -1 : 1) * bytes_for(tensor.type, tensor.stride(0));
  return first;
}

Place Place::joined(int axis) const {
  return viewed(*this, [&](Tensor& t, Place& /*place*/) {
    const int64_t size = t.size(axis) * t.size(axis + 1);
    t.axes[axis + 1] = {size, size, t.stride(t.size(axis + 1) == 1 && size > 1 ? axis : axis + 1)};
    t.axes.erase(t.axes.begin() + axis);
  });
}

Place Place::split(int axis, int64_t group) const {
  return viewed(*this, [&](Tensor& t, Place& /*place*/) { t = split_axis(t, axis, group); });
}

Place Place::with_leading_axis() const {
  return viewed(*this, [](Tensor& t, Place& /*place*/) { t.axes.insert(t.axes.begin(), {1, 1, t.span()}); });
}

Place Place::transposed() const {
  return viewed(*this, [](Tensor& t, Place& /*place*/) { t = swap_axes(t, 0); });
}

Finish Finish::adding(const Place& addend) {
  if (!addend) return {};
  return {{{{.kind = Step::Kind::binary, .alg = algorithm::binary_add, .operand = {ANYDNN_ARG_BIAS, addend.tensor}}}},
          {{ANYDNN_ARG_BIAS, addend}}};
}

Finish Finish::only_where(const Place& condition, const Place& otherwise) {
  if (!condition) return {};
  return {{{{.kind = Step::Kind::select,
             .alg = algorithm::binary_select,
             .operand = {ANYDNN_ARG_SRC_1, otherwise.tensor},
             .second = {ANYDNN_ARG_SRC_2, condition.tensor}}}},
          {{ANYDNN_ARG_SRC_1, otherwise}, {ANYDNN_ARG_SRC_2, condition}}};
}

Finish Finish::accumulating(const Place& result, bool accumulates) {
  if (!accumulates) return {};
  return {{{{.kind = Step::Kind::sum, .alpha = 1, .operand = {ANYDNN_ARG_DST, result.tensor}}}}};
}

void Recipe::add(Problem& step, const std::map<int, Place>& places) {
  if (step.has_nothing_to_do()) return;
  step.aligned = parent_.aligned && std::ranges::all_of(step.arguments(), [&](const Argument& argument) {
                   const auto place = places.find(argument.id);
                   return !argument.streamed || place == places.end() ||
                          (place->second.offset_bytes | place->second.advance_bytes) % kVectorBytes == 0;
                 });
  step.attr.scratchpad_limit = sequence_.ledger.rest_of(parent_.attr.scratchpad_limit);
  std::optional<NestedOffer> offer = best_nested(step, context_);
  if (!offer) {
    obstacle_ = fmt::format("nothing on its device takes its step {}", to_string(step));
    return;
  }
  for (const auto& [id, place] : places) offer->plan.route(id, place.source, place.offset_bytes, place.advance_bytes);
  sequence_.add(*offer);
}

void Recipe::add_kernel(KernelFactory factory, double us, const std::map<int, Place>& places) {
  NestedOffer offer{.plan = {parent_.clone(), std::move(factory)}, .us = us};
  for (const auto& [id, place] : places) offer.plan.route(id, place.source, place.offset_bytes, place.advance_bytes);
  sequence_.add(offer);
}

void Recipe::add(Problem& step, const Place& from, const Place& to, const Finish& finish, std::map<int, Place> more) {
  if (!to) return;
  step.src = from.tensor;
  step.dst = to.tensor;
  step.epilogue = finish.epilogue;
  more.insert(finish.operands.begin(), finish.operands.end());
  more.insert({{ANYDNN_ARG_SRC, from}, {ANYDNN_ARG_DST, to}});
  add(step, more);
}

void Recipe::copy(const Place& from, const Place& to, const Finish& finish) {
  ElementwiseProblem step = ElementwiseProblem::copy({}, {}, true);
  add(step, from, to, finish);
}

// 0 * x^0 is 0, whatever x holds.
void Recipe::clear(const Place& place) { copy(place, place, {{{{.alg = algorithm::eltwise_pow}}}}); }

void Recipe::reduce(const Place& from, const Place& to, const Finish& finish) {
  if (from.tensor.sizes() == to.tensor.sizes()) return copy(from, to, finish);
  ReductionProblem step;
  step.kind = primitive::kind::reduction;
  add(step, from, to, finish);
}

void Recipe::multiply(const Place& a, const Place& b, const Place& to, const Finish& finish) {
  MatmulProblem step = product_of(parent_, a.tensor, b.tensor, to.tensor);
  add(step, a, to, finish, {{ANYDNN_ARG_WEIGHTS, b}});
}

Place Recipe::packed(const Place& a, const Place& b, const Place& to, int64_t uses) {
  if (!b || to.tensor.elements() == 0) return b;
  const auto with = [&](const Tensor& weights) {
    return best_nested(product_of(parent_, a.tensor, weights, to.tensor), context_);
  };
  const std::optional<NestedOffer> as_given = with(b.tensor);
  const std::optional<NestedOffer> preferred = with(Tensor::undecided(b.tensor.sizes(), b.tensor.type));
  if (!as_given || !preferred || parent_.attr.scratchpad_limit != SIZE_MAX) return b;
  const Tensor& layout = static_cast<const MatmulProblem&>(*preferred->plan.problem).weights;
  const std::optional<NestedOffer> packing = best_nested(ElementwiseProblem::copy(b.tensor, layout, false), context_);
  if (!packing || packing->us >= (as_given->us - preferred->us) * static_cast<double>(uses)) return b;
  Place copied = scratch(layout);
  copy(b, copied);
  return copied;
}

Answer<KernelFactory> Recipe::finish() const {
  if (!obstacle_.empty()) return Decline{obstacle_};
  return sequence_.finish();
}

}  // namespace anydnn::impl
