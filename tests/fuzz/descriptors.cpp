// Every kind of descriptor, from sizes that are small, huge or nonsense. All backends plan it, the GPUs also write its
// kernels' text, and the CPU runs it if it is small. Only anydnn::error may come of that.
#include <anydnn/anydnn.hpp>
#include <cstring>
#include <span>

#include "common/runtime/primitive_desc.hpp"
#include "support/described_devices.hpp"

namespace {

using namespace anydnn;
using desc = memory::desc;
using dims = memory::dims;
using dt = memory::data_type;

// Each draw is a statement of its own or in a braced list, so that an input means the same to every compiler.
// Zeros, which follow the input's end, give something valid.
class Request {
 public:
  Request(std::span<const uint8_t> bytes, engine owner) : bytes_(bytes), eng_(std::move(owner)) {}

  primitive_desc make() {
    const int kind = below(8);
    type_ = pick<dt>({dt::f32, dt::f16, dt::bf16, dt::u8, dt::s8, dt::s32, dt::f64});
    prop_ = pick<prop_kind>({prop_kind::forward_inference, prop_kind::forward_training, prop_kind::backward_data,
                             prop_kind::backward_weights, prop_kind::backward});
    if (kind < 3) return windowed(kind == 1, kind == 2);
    return kind == 3 ? inner_product() : kind == 4 ? product() : pointwise();
  }

 private:
  int below(int limit) {
    const int byte = bytes_.empty() ? 0 : bytes_[0];
    bytes_ = bytes_.subspan(bytes_.empty() ? 0 : 1);
    return byte % limit;
  }
  bool rarely() { return below(32) == 31; }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[below(static_cast<int>(choices.size()))];
  }
  // Sums and products wrap, as a careless caller's would.
  uint64_t number(int least = 1) {
    const int kind = below(16);
    if (kind < 12) return least + kind;
    if (kind == 12) return below(256);
    const uint64_t power = uint64_t{1} << below(64);
    return kind == 13 ? power : kind == 14 ? power - 1 : 0 - power;
  }
  dims numbers(size_t count) {
    dims result(count);
    for (memory::dim& each : result) each = static_cast<memory::dim>(number());
    return result;
  }
  dims broadcast(dims sizes) {
    const int mask = below(256);
    for (size_t d = 0; d < sizes.size(); ++d) sizes[d] = (mask >> d & 1) != 0 ? 1 : sizes[d];
    return sizes;
  }
  bool is_forward() const { return prop_ < prop_kind::backward; }

  desc tensor(dims sizes, dt type = dt::undef) {
    if (type == dt::undef) type = rarely() ? static_cast<dt>(below(9)) : type_;
    if (rarely()) sizes = numbers(below(14));
    const int layout = below(8);
    if (layout == 0) return {sizes, type, dims()};
    if (layout == 1) return {sizes, type, memory::format_tag::any};
    if (layout == 2) return {sizes, type, numbers(sizes.size())};
    std::string tag = std::string("abcdefghijklmn").substr(0, sizes.size());
    if (layout == 3 && tag.size() > 2) std::rotate(tag.begin() + 1, tag.begin() + 2, tag.end());
    for (size_t d = 0; d < tag.size() && layout == 4; ++d) std::swap(tag[d], tag[below(static_cast<int>(d) + 1)]);
    for (int blocks = layout - 4; blocks > 0 && layout < 7 && !tag.empty(); --blocks) {
      const int axis = below(static_cast<int>(sizes.size()));
      tag[axis] = static_cast<char>('A' + axis);
      tag += std::to_string(number(2)) + static_cast<char>('a' + axis);
    }
    if (layout < 7) return desc::from_tag(sizes, type, tag);
    const dims offsets = numbers(sizes.size());
    dims whole = sizes;
    for (size_t d = 0; d < whole.size(); ++d) whole[d] = static_cast<memory::dim>(uint64_t{1} * whole[d] + offsets[d]);
    const desc part = desc::from_tag(whole, type, tag).submemory_desc(sizes, offsets);
    return rarely() ? part.reshape(numbers(below(6))) : part;
  }

  algorithm between(algorithm first, algorithm last) {
    return static_cast<algorithm>(static_cast<int>(first) +
                                  below(static_cast<int>(last) - static_cast<int>(first) + 1));
  }
  algorithm eltwise() { return between(algorithm::eltwise_relu, algorithm::eltwise_clip_v2_use_dst_for_bwd); }

  primitive_attr attributes(const dims& dst) {
    primitive_attr attr;
    post_ops ops;
    for (int left = rarely() ? 32 : below(4); left > 0; --left) {
      const int kind = below(4);
      if (kind == 0) ops.append_eltwise(eltwise(), 1, 2);
      if (kind == 1) ops.append_sum(0.5, static_cast<int32_t>(number(0)));
      if (kind == 2) ops.append_prelu(static_cast<int>(number(0)));
      if (kind != 3) continue;
      const algorithm alg = between(algorithm::binary_add, algorithm::binary_ne);
      ops.append_binary(alg, tensor(broadcast(dst)));
    }
    attr.set_post_ops(ops);
    for (int left = below(4); left > 0; --left) {
      const int arg = pick<int>({ANYDNN_ARG_DST, ANYDNN_ARG_SRC, ANYDNN_ARG_WEIGHTS, ANYDNN_ARG_SRC_1});
      const auto mask = static_cast<int>(number(0));
      const dims groups = numbers(below(4) == 3 ? 2 : 0);
      below(2) == 0 ? attr.set_scales(arg, mask, groups) : attr.set_zero_points(arg, mask, groups);
    }
    attr.set_fpmath_mode(static_cast<fpmath_mode>(below(5)), true);
    const auto kind = static_cast<split_k_kind>(below(3));
    attr.set_split_k(kind, static_cast<int>(number(0)));
    if (rarely()) attr.set_scratchpad_limit(number(0));
    return attr;
  }

  primitive_desc windowed(bool is_transposed, bool is_pooling) {
    const uint64_t groups = number();
    dims filters = numbers(2);
    dims in{static_cast<memory::dim>(number()), static_cast<memory::dim>(groups * filters[1])};
    dims out{in[0], is_pooling ? in[1] : static_cast<memory::dim>(groups * filters[0])};
    if (groups != 1) filters.insert(filters.begin(), static_cast<memory::dim>(groups));
    dims kernel, strides, dilates, left, right;
    for (int axes = 1 + below(3); axes > 0; --axes) {
      const std::array v{number(), number(), number(), number(0), number(0), number(0)};
      const auto [few, taps, stride, dilation, before, after] = v;
      const uint64_t many = (few - 1) * stride + (taps - 1) * (dilation + 1) + 1 - before - after;
      const std::array lists{is_transposed ? &in : &out, &kernel, &strides, &dilates, &left, &right};
      for (size_t i = 0; i < v.size(); ++i) lists[i]->push_back(static_cast<memory::dim>(v[i]));
      (is_transposed ? out : in).push_back(static_cast<memory::dim>(many));
      filters.push_back(kernel.back());
    }
    const auto [src, weights, dst, bias] =
        std::array{tensor(in), tensor(filters, weights_type()), tensor(out), below(2) == 0 ? desc() : tensor({out[1]})};
    const primitive_attr attr = attributes(is_forward() ? out : in);
    if (is_pooling) {
      const algorithm alg = between(algorithm::pooling_max, algorithm::pooling_avg_exclude_padding);
      if (is_forward())
        return pooling_forward::primitive_desc(eng_, prop_, alg, src, dst, strides, kernel, dilates, left, right, attr);
      return pooling_backward::primitive_desc(eng_, alg, src, dst, strides, kernel, dilates, left, right, {}, attr);
    }
    const auto pass = [&, src = src, weights = weights, dst = dst, bias = bias]<class F, class D, class W>(
                          const F&, const D&, const W&, algorithm alg) -> primitive_desc {
      if (is_forward())
        return
            typename F::primitive_desc(eng_, prop_, alg, src, weights, bias, dst, strides, dilates, left, right, attr);
      if (prop_ == prop_kind::backward_data)
        return typename D::primitive_desc(eng_, alg, src, weights, dst, strides, dilates, left, right, {}, attr);
      return typename W::primitive_desc(eng_, alg, src, weights, bias, dst, strides, dilates, left, right, {}, attr);
    };
    if (is_transposed) {
      return pass(deconvolution_forward(), deconvolution_backward_data(), deconvolution_backward_weights(),
                  between(algorithm::deconvolution_direct, algorithm::deconvolution_winograd));
    }
    return pass(convolution_forward(), convolution_backward_data(), convolution_backward_weights(),
                between(algorithm::convolution_auto, algorithm::convolution_winograd));
  }

  dt weights_type() { return type_ == dt::u8 || rarely() ? dt::s8 : dt::undef; }

  primitive_desc inner_product() {
    const dims in = numbers(2 + below(4));
    const dims out{in[0], static_cast<memory::dim>(number())};
    dims filters = in;
    filters[0] = out[1];
    const auto [src, weights, dst, bias] =
        std::array{tensor(in), tensor(filters, weights_type()), tensor(out), below(2) == 0 ? desc() : tensor({out[1]})};
    const primitive_attr attr = attributes(out);
    if (is_forward()) return inner_product_forward::primitive_desc(eng_, prop_, src, weights, bias, dst, attr);
    if (prop_ == prop_kind::backward_data)
      return inner_product_backward_data::primitive_desc(eng_, src, weights, dst, {}, attr);
    return inner_product_backward_weights::primitive_desc(eng_, src, weights, bias, dst, {}, attr);
  }

  primitive_desc product() {
    const dims out = numbers(2 + below(4));
    dims left = out;
    dims right = broadcast(out);
    left.back() = right.end()[-2] = static_cast<memory::dim>(number());
    right.back() = out.back();
    const auto [src, weights, second, dst, bias] =
        std::array{tensor(left), tensor(right, weights_type()), tensor(right), tensor(out),
                   below(2) == 0 ? desc() : tensor(broadcast(out))};
    const primitive_attr attr = attributes(out);
    const int kind = below(4);
    if (kind < 2) return matmul::primitive_desc(eng_, src, weights, bias, dst, attr);
    if (kind == 2) {
      return dual_matmul::primitive_desc(eng_, src, {weights, bias}, {second, {}, below(2) == 0 ? desc() : dst}, dst,
                                         {algorithm::eltwise_relu}, attr);
    }
    const complex_options options{
        static_cast<complex_op>(below(4)), static_cast<complex_op>(below(4)), {1, 2}, {0, 0, !bias.is_zero()}};
    return complex_matmul::primitive_desc(eng_, src, weights, bias, dst, options, attr);
  }

  primitive_desc pointwise() {
    const dims sizes = numbers(1 + below(6));
    const auto [src, dst, other] = std::array{tensor(sizes), tensor(sizes), tensor(sizes)};
    const primitive_attr attr = attributes(sizes);
    const int kind = below(6);
    const auto flags = static_cast<normalization_flags>(below(64));
    const int axis = below(8) - 1;
    if (kind == 0) return reorder::primitive_desc(eng_, src, eng_, dst, attr);
    if (kind == 1) {
      const algorithm alg = between(algorithm::binary_add, algorithm::binary_select);
      return binary::primitive_desc(eng_, alg, src, tensor(broadcast(sizes)), other, dst, attr);
    }
    if (kind == 2 && is_forward()) return eltwise_forward::primitive_desc(eng_, prop_, eltwise(), src, dst, 1, 2, attr);
    if (kind == 2) return eltwise_backward::primitive_desc(eng_, eltwise(), dst, src, other, 1, 2, {}, attr);
    const algorithm alg = between(algorithm::softmax_accurate, algorithm::softmax_log);
    if (kind == 3 && is_forward()) return softmax_forward::primitive_desc(eng_, prop_, alg, src, dst, axis, attr);
    if (kind == 3) return softmax_backward::primitive_desc(eng_, alg, dst, src, other, axis, {}, attr);
    if (kind == 4 && is_forward())
      return batch_normalization_forward::primitive_desc(eng_, prop_, src, dst, 1, flags, attr);
    if (kind == 4)
      return batch_normalization_backward::primitive_desc(eng_, prop_, dst, src, other, 1, flags, {}, attr);
    if (is_forward()) return layer_normalization_forward::primitive_desc(eng_, prop_, src, dst, 1, flags, attr);
    return layer_normalization_backward::primitive_desc(eng_, prop_, dst, src, other, 1, flags, {}, attr);
  }

  std::span<const uint8_t> bytes_;
  engine eng_;
  dt type_ = dt::f32;
  prop_kind prop_ = prop_kind::forward;
};

// On buffers of just the right size, so that ASan sees every stray access.
void run_if_small(const primitive_desc& descriptor) {
  const impl::Candidate& chosen = descriptor.object()->current();
  if (chosen.problem->has_runtime_dims() || chosen.us > 300 || chosen.scratch_bytes > 16 << 20) return;
  std::vector<std::vector<char>> buffers;
  std::unordered_map<int, memory> args;
  for (const impl::Argument& argument : chosen.problem->arguments()) {
    const desc layout(argument.tensor);
    if (layout.get_size() > 1 << 16 || argument.tensor.padded_elements() > 1 << 13) return;
    args[argument.key] = memory(layout, descriptor.get_engine(), buffers.emplace_back(layout.get_size(), 1).data());
  }
  primitive(descriptor).execute(stream(descriptor.get_engine()), args);
}

std::vector<engine> make_engines() {
  setenv("ANYDNN_CACHE_DIR", "off", 1);
  set_primitive_cache_capacity(0);
  std::vector<engine> all{engine(engine::kind::cpu, 0)};
#ifdef ANYDNN_WITH_CUDA
  for (const auto& card : {test::kH100, test::kT4})
    all.push_back(test::engine_of(engine::kind::gpu, {test::described(card)}));
#endif
#ifdef ANYDNN_WITH_OCL
  all.push_back(test::engine_of(engine::kind::gpu, {test::described(test::kH100ThroughOpenCl)}));
#endif
  return all;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::vector<engine> engines = make_engines();
  if (size == 0) return 0;
  const engine& owner = engines[data[0] % engines.size()];
  try {
    primitive_desc descriptor = Request({data + 1, size - 1}, owner).make();
    for (int skipped = data[0] / 32; skipped > 0; --skipped) descriptor.next_impl();
    const primitive made(descriptor);
    if (owner.get_kind() == engine::kind::cpu) run_if_small(descriptor);
  } catch (const error& failure) {
    if (failure.status == anydnn_runtime_error) throw;
  }
  return 0;
}
