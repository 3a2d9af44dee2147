#include "anydnn/host_data.hpp"

#include <cmath>

#include "anydnn/elementwise.hpp"
#include "common/runtime/engine.hpp"

namespace anydnn {
namespace {

// Returns the caller's values as a memory, or the empty handle if there are none.
memory borrow_values(const memory& like, const void* values, size_t count, memory::data_type type) {
  const memory::desc desc = like.get_desc();
  impl::require(std::cmp_equal(count, desc.tensor().elements()), "count is {}, but the memory {} has {} elements",
                count, desc.tensor(), desc.tensor().elements());
  if (count == 0) return {};
  impl::require(values != nullptr, "values is null");
  // A GPU engine needs a CPU engine beside it, and the others take host pointers themselves.
  const engine owner = like.get_engine();
  static impl::Immortal<impl::Once<engine>> cpu;
  const engine& host =
      owner.get_kind() != engine::kind::gpu ? owner : cpu->get([] { return engine(engine::kind::cpu, 0); });
  return {{desc.get_dims(), type, memory::dims()}, host, const_cast<void*>(values)};
}

void copy_and_wait(const stream& queue, const memory& from, const memory& to) {
  reorder(from, to).execute(queue, from, to);
  stream(queue).wait();
}

}  // namespace

void fill(const stream& queue, const memory& tensor, float value) {
  impl::guarded([&] {
    // alpha * x^0 is alpha, whatever x holds. No algorithm takes an alpha of NaN, so that one is made as a root.
    primitive_attr attr;
    if (std::isnan(value)) {
      post_ops root;
      root.append_eltwise(algorithm::eltwise_sqrt, 0, 0);
      attr.set_post_ops(root);
    }
    const memory::desc desc = tensor.get_desc();
    if (desc.is_zero()) return;
    eltwise_forward({tensor.get_engine(), prop_kind::forward_inference, algorithm::eltwise_pow, desc, desc,
                     std::isnan(value) ? -1 : value, 0, attr})
        .execute(queue, {{ANYDNN_ARG_SRC, tensor}, {ANYDNN_ARG_DST, tensor}});
  });
}

void copy_from_host(const stream& queue, const memory& to, const void* values, size_t count, memory::data_type type) {
  impl::guarded([&] {
    if (const memory from = borrow_values(to, values, count, type)) copy_and_wait(queue, from, to);
  });
}

void copy_to_host(const stream& queue, const memory& from, void* values, size_t count, memory::data_type type) {
  impl::guarded([&] {
    if (const memory to = borrow_values(from, values, count, type)) copy_and_wait(queue, from, to);
  });
}

}  // namespace anydnn
