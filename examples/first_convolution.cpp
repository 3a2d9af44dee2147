// A 3x3 convolution with a fused ReLU, on the best device present.
#include <algorithm>
#include <anydnn/anydnn.hpp>
#include <iostream>

using namespace anydnn;

memory filled(const memory::desc& desc, const engine& eng, float value) {
  memory result(desc, eng);
  auto* data = result.map_data<float>();
  std::fill_n(data, desc.get_size() / sizeof(float), value);
  result.unmap_data(data);
  return result;
}

int main() try {
  const engine eng(engine::kind::any, 0);
  stream queue(eng);

  const auto f32 = memory::data_type::f32;
  const memory::desc image({8, 64, 28, 28}, f32, memory::format_tag::nhwc);
  const memory::desc filters({64, 64, 3, 3}, f32, memory::format_tag::any);  // the implementation chooses
  post_ops ops;
  ops.append_eltwise(algorithm::eltwise_relu, 0, 0);
  primitive_attr attr;
  attr.set_post_ops(ops);
  const convolution_forward::primitive_desc pd(eng, prop_kind::forward_inference, algorithm::convolution_direct, image,
                                               filters, image, {1, 1}, {1, 1}, {1, 1}, attr);

  const memory src = filled(image, eng, 1);
  const memory plain = filled({filters.get_dims(), f32, memory::format_tag::oihw}, eng, 0.5);
  const memory weights(pd.weights_desc(), eng);
  const memory dst(image, eng);
  reorder(plain, weights).execute(queue, plain, weights);
  convolution_forward(pd).execute(queue, {{ANYDNN_ARG_SRC, src}, {ANYDNN_ARG_WEIGHTS, weights}, {ANYDNN_ARG_DST, dst}});
  queue.wait();

  auto* result = dst.map_data<float>();
  std::cout << pd.impl_info_str() << " on " << eng.get_device_name() << ": the corner is " << result[0] << '\n';  // 128
  dst.unmap_data(result);
} catch (const error& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
