// The C functions that create the descriptor of a recurrent primitive.
#include "common/c_api/handles.hpp"

using namespace anydnn;
using namespace anydnn::impl::c_api;

namespace {

struct Options {
  anydnn_prop_kind_t prop;
  algorithm cell;
  anydnn_rnn_direction_t direction;
  unsigned flags;
  anydnn_alg_kind_t activation = anydnn_alg_kind_undef;
  float alpha = 0;
};

anydnn_status_t create_rnn(anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, const Options& options,
                           std::initializer_list<std::pair<int, const_anydnn_memory_desc_t>> tensors,
                           const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    std::map<int, memory::desc> all;
    for (const auto& [key, tensor] : tensors) all[key] = cpp(tensor);
    return rnn_primitive_desc_base(cpp(engine), cpp(options.prop), options.cell,
                                   static_cast<rnn_direction>(options.direction), all, cpp(attr), false,
                                   cpp(options.activation), options.alpha, static_cast<rnn_flags>(options.flags));
  });
}

}  // namespace

anydnn_status_t anydnn_vanilla_rnn_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop, anydnn_alg_kind_t activation,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t weights_layer, const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst_layer, const_anydnn_memory_desc_t dst_iter, unsigned flags, float alpha,
    float /*beta*/, const_anydnn_primitive_attr_t attr) {
  return create_rnn(desc, engine, {prop, algorithm::vanilla_rnn, direction, flags, activation, alpha},
                    {{ANYDNN_ARG_SRC_LAYER, src_layer},
                     {ANYDNN_ARG_SRC_ITER, src_iter},
                     {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                     {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                     {ANYDNN_ARG_BIAS, bias},
                     {ANYDNN_ARG_DST_LAYER, dst_layer},
                     {ANYDNN_ARG_DST_ITER, dst_iter}},
                    attr);
}

anydnn_status_t anydnn_vanilla_rnn_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop, anydnn_alg_kind_t activation,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t weights_layer, const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst_layer, const_anydnn_memory_desc_t dst_iter,
    const_anydnn_memory_desc_t diff_src_layer, const_anydnn_memory_desc_t diff_src_iter,
    const_anydnn_memory_desc_t diff_weights_layer, const_anydnn_memory_desc_t diff_weights_iter,
    const_anydnn_memory_desc_t diff_bias, const_anydnn_memory_desc_t diff_dst_layer,
    const_anydnn_memory_desc_t diff_dst_iter, unsigned flags, float alpha, float /*beta*/,
    const_anydnn_primitive_desc_t /*hint*/, const_anydnn_primitive_attr_t attr) {
  return create_rnn(desc, engine, {prop, algorithm::vanilla_rnn, direction, flags, activation, alpha},
                    {{ANYDNN_ARG_SRC_LAYER, src_layer},
                     {ANYDNN_ARG_SRC_ITER, src_iter},
                     {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                     {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                     {ANYDNN_ARG_BIAS, bias},
                     {ANYDNN_ARG_DST_LAYER, dst_layer},
                     {ANYDNN_ARG_DST_ITER, dst_iter},
                     {ANYDNN_ARG_DIFF_SRC_LAYER, diff_src_layer},
                     {ANYDNN_ARG_DIFF_SRC_ITER, diff_src_iter},
                     {ANYDNN_ARG_DIFF_WEIGHTS_LAYER, diff_weights_layer},
                     {ANYDNN_ARG_DIFF_WEIGHTS_ITER, diff_weights_iter},
                     {ANYDNN_ARG_DIFF_BIAS, diff_bias},
                     {ANYDNN_ARG_DIFF_DST_LAYER, diff_dst_layer},
                     {ANYDNN_ARG_DIFF_DST_ITER, diff_dst_iter}},
                    attr);
}

anydnn_status_t anydnn_lstm_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t src_iter_c, const_anydnn_memory_desc_t weights_layer,
    const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t weights_peephole,
    const_anydnn_memory_desc_t weights_projection, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst_layer, const_anydnn_memory_desc_t dst_iter, const_anydnn_memory_desc_t dst_iter_c,
    unsigned flags, const_anydnn_primitive_attr_t attr) {
  return create_rnn(desc, engine, {prop, algorithm::vanilla_lstm, direction, flags},
                    {{ANYDNN_ARG_SRC_LAYER, src_layer},
                     {ANYDNN_ARG_SRC_ITER, src_iter},
                     {ANYDNN_ARG_SRC_ITER_C, src_iter_c},
                     {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                     {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                     {ANYDNN_ARG_WEIGHTS_PEEPHOLE, weights_peephole},
                     {ANYDNN_ARG_WEIGHTS_PROJECTION, weights_projection},
                     {ANYDNN_ARG_BIAS, bias},
                     {ANYDNN_ARG_DST_LAYER, dst_layer},
                     {ANYDNN_ARG_DST_ITER, dst_iter},
                     {ANYDNN_ARG_DST_ITER_C, dst_iter_c}},
                    attr);
}

anydnn_status_t anydnn_lstm_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t src_iter_c, const_anydnn_memory_desc_t weights_layer,
    const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t weights_peephole,
    const_anydnn_memory_desc_t weights_projection, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst_layer, const_anydnn_memory_desc_t dst_iter, const_anydnn_memory_desc_t dst_iter_c,
    const_anydnn_memory_desc_t diff_src_layer, const_anydnn_memory_desc_t diff_src_iter,
    const_anydnn_memory_desc_t diff_src_iter_c, const_anydnn_memory_desc_t diff_weights_layer,
    const_anydnn_memory_desc_t diff_weights_iter, const_anydnn_memory_desc_t diff_weights_peephole,
    const_anydnn_memory_desc_t diff_weights_projection, const_anydnn_memory_desc_t diff_bias,
    const_anydnn_memory_desc_t diff_dst_layer, const_anydnn_memory_desc_t diff_dst_iter,
    const_anydnn_memory_desc_t diff_dst_iter_c, unsigned flags, const_anydnn_primitive_desc_t /*hint*/,
    const_anydnn_primitive_attr_t attr) {
  return create_rnn(desc, engine, {prop, algorithm::vanilla_lstm, direction, flags},
                    {{ANYDNN_ARG_SRC_LAYER, src_layer},
                     {ANYDNN_ARG_SRC_ITER, src_iter},
                     {ANYDNN_ARG_SRC_ITER_C, src_iter_c},
                     {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                     {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                     {ANYDNN_ARG_WEIGHTS_PEEPHOLE, weights_peephole},
                     {ANYDNN_ARG_WEIGHTS_PROJECTION, weights_projection},
                     {ANYDNN_ARG_BIAS, bias},
                     {ANYDNN_ARG_DST_LAYER, dst_layer},
                     {ANYDNN_ARG_DST_ITER, dst_iter},
                     {ANYDNN_ARG_DST_ITER_C, dst_iter_c},
                     {ANYDNN_ARG_DIFF_SRC_LAYER, diff_src_layer},
                     {ANYDNN_ARG_DIFF_SRC_ITER, diff_src_iter},
                     {ANYDNN_ARG_DIFF_SRC_ITER_C, diff_src_iter_c},
                     {ANYDNN_ARG_DIFF_WEIGHTS_LAYER, diff_weights_layer},
                     {ANYDNN_ARG_DIFF_WEIGHTS_ITER, diff_weights_iter},
                     {ANYDNN_ARG_DIFF_WEIGHTS_PEEPHOLE, diff_weights_peephole},
                     {ANYDNN_ARG_DIFF_WEIGHTS_PROJECTION, diff_weights_projection},
                     {ANYDNN_ARG_DIFF_BIAS, diff_bias},
                     {ANYDNN_ARG_DIFF_DST_LAYER, diff_dst_layer},
                     {ANYDNN_ARG_DIFF_DST_ITER, diff_dst_iter},
                     {ANYDNN_ARG_DIFF_DST_ITER_C, diff_dst_iter_c}},
                    attr);
}

anydnn_status_t anydnn_gru_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t weights_layer, const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst_layer, const_anydnn_memory_desc_t dst_iter, unsigned flags,
    const_anydnn_primitive_attr_t attr) {
  return create_rnn(desc, engine, {prop, algorithm::vanilla_gru, direction, flags},
                    {{ANYDNN_ARG_SRC_LAYER, src_layer},
                     {ANYDNN_ARG_SRC_ITER, src_iter},
                     {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                     {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                     {ANYDNN_ARG_BIAS, bias},
                     {ANYDNN_ARG_DST_LAYER, dst_layer},
                     {ANYDNN_ARG_DST_ITER, dst_iter}},
                    attr);
}

anydnn_status_t anydnn_gru_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t weights_layer, const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst_layer, const_anydnn_memory_desc_t dst_iter,
    const_anydnn_memory_desc_t diff_src_layer, const_anydnn_memory_desc_t diff_src_iter,
    const_anydnn_memory_desc_t diff_weights_layer, const_anydnn_memory_desc_t diff_weights_iter,
    const_anydnn_memory_desc_t diff_bias, const_anydnn_memory_desc_t diff_dst_layer,
    const_anydnn_memory_desc_t diff_dst_iter, unsigned flags, const_anydnn_primitive_desc_t /*hint*/,
    const_anydnn_primitive_attr_t attr) {
  return create_rnn(desc, engine, {prop, algorithm::vanilla_gru, direction, flags},
                    {{ANYDNN_ARG_SRC_LAYER, src_layer},
                     {ANYDNN_ARG_SRC_ITER, src_iter},
                     {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                     {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                     {ANYDNN_ARG_BIAS, bias},
                     {ANYDNN_ARG_DST_LAYER, dst_layer},
                     {ANYDNN_ARG_DST_ITER, dst_iter},
                     {ANYDNN_ARG_DIFF_SRC_LAYER, diff_src_layer},
                     {ANYDNN_ARG_DIFF_SRC_ITER, diff_src_iter},
                     {ANYDNN_ARG_DIFF_WEIGHTS_LAYER, diff_weights_layer},
                     {ANYDNN_ARG_DIFF_WEIGHTS_ITER, diff_weights_iter},
                     {ANYDNN_ARG_DIFF_BIAS, diff_bias},
                     {ANYDNN_ARG_DIFF_DST_LAYER, diff_dst_layer},
                     {ANYDNN_ARG_DIFF_DST_ITER, diff_dst_iter}},
                    attr);
}

anydnn_status_t anydnn_lbr_gru_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t weights_layer, const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst_layer, const_anydnn_memory_desc_t dst_iter, unsigned flags,
    const_anydnn_primitive_attr_t attr) {
  return create_rnn(desc, engine, {prop, algorithm::lbr_gru, direction, flags},
                    {{ANYDNN_ARG_SRC_LAYER, src_layer},
                     {ANYDNN_ARG_SRC_ITER, src_iter},
                     {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                     {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                     {ANYDNN_ARG_BIAS, bias},
                     {ANYDNN_ARG_DST_LAYER, dst_layer},
                     {ANYDNN_ARG_DST_ITER, dst_iter}},
                    attr);
}

anydnn_status_t anydnn_lbr_gru_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t weights_layer, const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst_layer, const_anydnn_memory_desc_t dst_iter,
    const_anydnn_memory_desc_t diff_src_layer, const_anydnn_memory_desc_t diff_src_iter,
    const_anydnn_memory_desc_t diff_weights_layer, const_anydnn_memory_desc_t diff_weights_iter,
    const_anydnn_memory_desc_t diff_bias, const_anydnn_memory_desc_t diff_dst_layer,
    const_anydnn_memory_desc_t diff_dst_iter, unsigned flags, const_anydnn_primitive_desc_t /*hint*/,
    const_anydnn_primitive_attr_t attr) {
  return create_rnn(desc, engine, {prop, algorithm::lbr_gru, direction, flags},
                    {{ANYDNN_ARG_SRC_LAYER, src_layer},
                     {ANYDNN_ARG_SRC_ITER, src_iter},
                     {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                     {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                     {ANYDNN_ARG_BIAS, bias},
                     {ANYDNN_ARG_DST_LAYER, dst_layer},
                     {ANYDNN_ARG_DST_ITER, dst_iter},
                     {ANYDNN_ARG_DIFF_SRC_LAYER, diff_src_layer},
                     {ANYDNN_ARG_DIFF_SRC_ITER, diff_src_iter},
                     {ANYDNN_ARG_DIFF_WEIGHTS_LAYER, diff_weights_layer},
                     {ANYDNN_ARG_DIFF_WEIGHTS_ITER, diff_weights_iter},
                     {ANYDNN_ARG_DIFF_BIAS, diff_bias},
                     {ANYDNN_ARG_DIFF_DST_LAYER, diff_dst_layer},
                     {ANYDNN_ARG_DIFF_DST_ITER, diff_dst_iter}},
                    attr);
}

anydnn_status_t anydnn_augru_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t attention, const_anydnn_memory_desc_t weights_layer,
    const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t bias, const_anydnn_memory_desc_t dst_layer,
    const_anydnn_memory_desc_t dst_iter, unsigned flags, const_anydnn_primitive_attr_t attr) {
  return create_rnn(desc, engine, {prop, algorithm::vanilla_augru, direction, flags},
                    {{ANYDNN_ARG_SRC_LAYER, src_layer},
                     {ANYDNN_ARG_SRC_ITER, src_iter},
                     {ANYDNN_ARG_AUGRU_ATTENTION, attention},
                     {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                     {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                     {ANYDNN_ARG_BIAS, bias},
                     {ANYDNN_ARG_DST_LAYER, dst_layer},
                     {ANYDNN_ARG_DST_ITER, dst_iter}},
                    attr);
}

anydnn_status_t anydnn_augru_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t attention, const_anydnn_memory_desc_t weights_layer,
    const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t bias, const_anydnn_memory_desc_t dst_layer,
    const_anydnn_memory_desc_t dst_iter, const_anydnn_memory_desc_t diff_src_layer,
    const_anydnn_memory_desc_t diff_src_iter, const_anydnn_memory_desc_t diff_attention,
    const_anydnn_memory_desc_t diff_weights_layer, const_anydnn_memory_desc_t diff_weights_iter,
    const_anydnn_memory_desc_t diff_bias, const_anydnn_memory_desc_t diff_dst_layer,
    const_anydnn_memory_desc_t diff_dst_iter, unsigned flags, const_anydnn_primitive_desc_t /*hint*/,
    const_anydnn_primitive_attr_t attr) {
  return create_rnn(desc, engine, {prop, algorithm::vanilla_augru, direction, flags},
                    {{ANYDNN_ARG_SRC_LAYER, src_layer},
                     {ANYDNN_ARG_SRC_ITER, src_iter},
                     {ANYDNN_ARG_AUGRU_ATTENTION, attention},
                     {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                     {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                     {ANYDNN_ARG_BIAS, bias},
                     {ANYDNN_ARG_DST_LAYER, dst_layer},
                     {ANYDNN_ARG_DST_ITER, dst_iter},
                     {ANYDNN_ARG_DIFF_SRC_LAYER, diff_src_layer},
                     {ANYDNN_ARG_DIFF_SRC_ITER, diff_src_iter},
                     {ANYDNN_ARG_DIFF_AUGRU_ATTENTION, diff_attention},
                     {ANYDNN_ARG_DIFF_WEIGHTS_LAYER, diff_weights_layer},
                     {ANYDNN_ARG_DIFF_WEIGHTS_ITER, diff_weights_iter},
                     {ANYDNN_ARG_DIFF_BIAS, diff_bias},
                     {ANYDNN_ARG_DIFF_DST_LAYER, diff_dst_layer},
                     {ANYDNN_ARG_DIFF_DST_ITER, diff_dst_iter}},
                    attr);
}

anydnn_status_t anydnn_lbr_augru_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t attention, const_anydnn_memory_desc_t weights_layer,
    const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t bias, const_anydnn_memory_desc_t dst_layer,
    const_anydnn_memory_desc_t dst_iter, unsigned flags, const_anydnn_primitive_attr_t attr) {
  return create_rnn(desc, engine, {prop, algorithm::lbr_augru, direction, flags},
                    {{ANYDNN_ARG_SRC_LAYER, src_layer},
                     {ANYDNN_ARG_SRC_ITER, src_iter},
                     {ANYDNN_ARG_AUGRU_ATTENTION, attention},
                     {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                     {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                     {ANYDNN_ARG_BIAS, bias},
                     {ANYDNN_ARG_DST_LAYER, dst_layer},
                     {ANYDNN_ARG_DST_ITER, dst_iter}},
                    attr);
}

anydnn_status_t anydnn_lbr_augru_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t attention, const_anydnn_memory_desc_t weights_layer,
    const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t bias, const_anydnn_memory_desc_t dst_layer,
    const_anydnn_memory_desc_t dst_iter, const_anydnn_memory_desc_t diff_src_layer,
    const_anydnn_memory_desc_t diff_src_iter, const_anydnn_memory_desc_t diff_attention,
    const_anydnn_memory_desc_t diff_weights_layer, const_anydnn_memory_desc_t diff_weights_iter,
    const_anydnn_memory_desc_t diff_bias, const_anydnn_memory_desc_t diff_dst_layer,
    const_anydnn_memory_desc_t diff_dst_iter, unsigned flags, const_anydnn_primitive_desc_t /*hint*/,
    const_anydnn_primitive_attr_t attr) {
  return create_rnn(desc, engine, {prop, algorithm::lbr_augru, direction, flags},
                    {{ANYDNN_ARG_SRC_LAYER, src_layer},
                     {ANYDNN_ARG_SRC_ITER, src_iter},
                     {ANYDNN_ARG_AUGRU_ATTENTION, attention},
                     {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                     {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                     {ANYDNN_ARG_BIAS, bias},
                     {ANYDNN_ARG_DST_LAYER, dst_layer},
                     {ANYDNN_ARG_DST_ITER, dst_iter},
                     {ANYDNN_ARG_DIFF_SRC_LAYER, diff_src_layer},
                     {ANYDNN_ARG_DIFF_SRC_ITER, diff_src_iter},
                     {ANYDNN_ARG_DIFF_AUGRU_ATTENTION, diff_attention},
                     {ANYDNN_ARG_DIFF_WEIGHTS_LAYER, diff_weights_layer},
                     {ANYDNN_ARG_DIFF_WEIGHTS_ITER, diff_weights_iter},
                     {ANYDNN_ARG_DIFF_BIAS, diff_bias},
                     {ANYDNN_ARG_DIFF_DST_LAYER, diff_dst_layer},
                     {ANYDNN_ARG_DIFF_DST_ITER, diff_dst_iter}},
                    attr);
}
