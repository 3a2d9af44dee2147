// What the C API does with a primitive descriptor, once it exists.
#include "common/c_api/handles.hpp"
#include "common/runtime/primitive_desc.hpp"

using namespace anydnn;
using namespace anydnn::impl::c_api;

namespace {

// The answer must outlast the call, so it is attached to the descriptor.
const_anydnn_memory_desc_t borrow_md(const primitive_desc& descriptor, anydnn_query_t what, int index) {
  const std::string key = fmt::format("{} {} {}", descriptor.object()->index, static_cast<int>(what), index);
  const std::shared_ptr<void> kept = attachment(descriptor.get(), kind_of(descriptor.get()), key, [&] {
    return std::make_shared<memory::desc>(descriptor.query_md(static_cast<query>(what), index));
  });
  return static_cast<const memory::desc*>(kept.get())->get();
}

}  // namespace

anydnn_status_t anydnn_primitive_desc_clone(anydnn_primitive_desc_t* desc, const_anydnn_primitive_desc_t from) {
  return create(desc, [&] {
    return primitive_desc(std::make_shared<impl::PrimitiveDesc>(impl::unwrap(cpp(from), "primitive descriptor")));
  });
}

anydnn_status_t anydnn_primitive_desc_next_impl(anydnn_primitive_desc_t desc) {
  return with(desc, [](primitive_desc&& d) {
    if (!d.next_impl()) impl::fail(anydnn_last_impl_reached, "{} is the last implementation", d.impl_info_str());
  });
}

anydnn_status_t anydnn_primitive_desc_query(const_anydnn_primitive_desc_t desc, anydnn_query_t what, int index,
                                            void* result) {
  const auto answer = [&]<class T>(T, auto value_of) { return read(desc, static_cast<T*>(result), value_of); };
  switch (what) {
    case anydnn_query_engine:
      return answer(anydnn_engine_t{}, [](const primitive_desc& d) { return d.get_engine().get(); });
    case anydnn_query_primitive_kind: return answer(anydnn_primitive_kind_t{}, std::mem_fn(&primitive_desc::get_kind));
    case anydnn_query_prop_kind: return answer(anydnn_prop_kind_t{}, std::mem_fn(&primitive_desc::get_prop_kind));
    case anydnn_query_alg_kind: return answer(anydnn_alg_kind_t{}, std::mem_fn(&primitive_desc::get_algorithm));
    case anydnn_query_impl_info_str: return answer("", std::mem_fn(&primitive_desc::impl_info_str));
    default:
      return answer(const_anydnn_memory_desc_t{}, [&](const primitive_desc& d) { return borrow_md(d, what, index); });
  }
}

const_anydnn_memory_desc_t anydnn_primitive_desc_query_md(const_anydnn_primitive_desc_t desc, anydnn_query_t what,
                                                          int index) {
  const_anydnn_memory_desc_t result = nullptr;
  read(desc, &result, [&](const primitive_desc& d) { return borrow_md(d, what, index); });
  return result;
}

anydnn_status_t anydnn_primitive_desc_destroy(anydnn_primitive_desc_t desc) { return destroy(desc); }

anydnn_status_t anydnn_primitive_create(anydnn_primitive_t* primitive, const_anydnn_primitive_desc_t desc) {
  return create(primitive, [&] { return anydnn::primitive(cpp(desc)); });
}

anydnn_status_t anydnn_primitive_wait_until_compiled(const_anydnn_primitive_t primitive) {
  return with(primitive, [](const auto& p) { p.wait_until_compiled(); });
}

anydnn_status_t anydnn_primitive_execute(const_anydnn_primitive_t primitive, const_anydnn_stream_t stream, int nargs,
                                         const anydnn_exec_arg_t* args) {
  return with(primitive, [&](const auto& p) {
    std::unordered_map<int, memory> all;
    for (const anydnn_exec_arg_t& each : list(args, nargs, "args", INT32_MAX)) all[each.arg] = cpp(each.memory);
    p.execute(cpp(stream), all);
  });
}

anydnn_status_t anydnn_primitive_destroy(anydnn_primitive_t primitive) { return destroy(primitive); }

anydnn_status_t anydnn_set_primitive_cache_capacity(int capacity) {
  return call([&] { set_primitive_cache_capacity(capacity); });
}

anydnn_status_t anydnn_get_primitive_cache_capacity(int* capacity) {
  return call([&] { pointee(capacity, "capacity") = get_primitive_cache_capacity(); });
}
