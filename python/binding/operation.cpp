#include "operation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace binding {
namespace {

namespace nb = nanobind;
using anydnn::memory;

std::vector<Array> import_all(const nb::dict& inputs, const nb::dict& outputs) {
  std::vector<Array> arrays;
  arrays.reserve(inputs.size() + outputs.size());
  import_arrays(inputs, false, arrays);
  import_arrays(outputs, true, arrays);
  return arrays;
}

Descriptors descriptors_of(const std::vector<Array>& arrays) {
  Descriptors all;
  for (const Array& array : arrays) all[array.name] = array.desc();
  return all;
}

// Returns all that a primitive depends on.
std::vector<int64_t> signature_of(const std::vector<Array>& arrays) {
  std::vector<int64_t> words{arrays[0].view.device_type(), arrays[0].view.device_id()};
  for (const auto& [name, view] : arrays) {
    words.insert(words.end(), {key_of(name), view.dtype().code, view.dtype().bits, static_cast<int64_t>(view.ndim())});
    words.insert(words.end(), view.shape_ptr(), view.shape_ptr() + view.ndim());
    words.insert(words.end(), view.stride_ptr(), view.stride_ptr() + view.ndim());
  }
  return words;
}

// Returns the sizes and strides that matter. Two descriptors that agree in these address the same elements.
std::vector<memory::dim> geometry_of(const memory::desc& desc) {
  const memory::dims sizes = desc.get_dims();
  const memory::dims strides = desc.get_strides();
  std::vector<memory::dim> geometry{static_cast<memory::dim>(desc.get_data_type())};
  for (size_t d = 0; d < sizes.size() && desc.get_size() > 0; ++d) {
    if (sizes[d] > 1) geometry.insert(geometry.end(), {sizes[d], strides[d]});
  }
  return geometry;
}

// The primitive was described from most arrays, but it dictates the layout of some, such as a normalization's scale.
void require_match(const Array& array, const memory::desc& wanted) {
  const memory::desc given = array.desc();
  const bool is_reshaped = array.name.ends_with("weights");
  if (is_reshaped ? given.get_ndims() > 1 || given.get_size() >= wanted.get_size()
                  : geometry_of(given) == geometry_of(wanted))
    return;
  throw std::invalid_argument(fmt::format("{} is {}; it must be {}", array.name, to_string(given), to_string(wanted)));
}

// address_of(i) gives the address of array i.
template <class AddressOf>
void execute(const Prepared& prepared, const anydnn::stream& queue, AddressOf address_of) {
  const anydnn::engine engine = queue.get_engine();
  std::unordered_map<int, memory> arguments;
  for (size_t i = 0; i < prepared.arguments.size(); ++i)
    arguments.emplace(prepared.arguments[i].first, memory(prepared.arguments[i].second, engine, address_of(i)));
  prepared.primitive.execute(queue, arguments);
}

}  // namespace

void Launch::run(const std::vector<uintptr_t>& addresses, uintptr_t stream) const {
  const nb::gil_scoped_release released;
  execute(*prepared, stream_on(device, stream),
          [&](size_t i) { return std::bit_cast<void*>(addresses.at(positions.at(i))); });
}

std::shared_ptr<const Prepared> Operation::prepare(const std::vector<Array>& arrays, const anydnn::engine& engine) {
  constexpr size_t kMostRemembered = 1024;
  std::vector<int64_t> signature = signature_of(arrays);
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = prepared_.find(signature); found != prepared_.end()) return found->second;
  }
  const anydnn::primitive_desc descriptor = describe(request_, descriptors_of(arrays), engine);
  const auto prepared = std::make_shared<Prepared>(Prepared{anydnn::primitive(descriptor), {}});
  for (const Array& array : arrays) {
    const auto& [key, wanted] =
        prepared->arguments.emplace_back(key_of(array.name), descriptor.arg_desc(key_of(array.name)));
    if (wanted) require_match(array, wanted);
  }
  const std::lock_guard lock(mutex_);
  if (prepared_.size() == kMostRemembered) prepared_.clear();
  return prepared_[std::move(signature)] = prepared;
}

void Operation::run(const nb::dict& inputs, const nb::dict& outputs, uintptr_t stream) {
  const std::vector<Array> arrays = import_all(inputs, outputs);
  const nb::gil_scoped_release released;
  const anydnn::stream queue = stream_for(arrays, stream);
  execute(*prepare(arrays, queue.get_engine()), queue, [&](size_t i) { return arrays[i].data(); });
}

Launch Operation::bind(const nb::dict& inputs, const nb::dict& outputs, std::vector<size_t> positions) {
  const std::vector<Array> arrays = import_all(inputs, outputs);
  const nb::gil_scoped_release released;
  const int device = device_of_all(arrays);
  return {prepare(arrays, stream_on(device, 0).get_engine()), device, std::move(positions)};
}

std::vector<anydnn::candidate> Operation::candidates(const nb::dict& inputs, const nb::dict& outputs) const {
  const std::vector<Array> arrays = import_all(inputs, outputs);
  const nb::gil_scoped_release released;
  return describe(request_, descriptors_of(arrays), stream_for(arrays, 0).get_engine()).candidates();
}

Operation::Layout Operation::pack(const nb::dict& inputs, const nb::dict& outputs, const nb::callable& allocate,
                                  uintptr_t stream) const {
  std::vector<Array> arrays = import_all(inputs, outputs);
  const Descriptors tensors = descriptors_of(arrays);
  const memory::desc packed = describe(request_, tensors, stream_for(arrays, stream).get_engine(), true).weights_desc();
  nb::dict storage;
  storage["dst"] = allocate(packed.get_size() / memory::data_type_size(packed.get_data_type()));
  import_arrays(storage, true, arrays);

  const nb::gil_scoped_release released;
  const anydnn::stream queue = stream_for(arrays, stream);
  const memory from(weights_of(request_, tensors), queue.get_engine(),
                    std::ranges::find(arrays, "weights", &Array::name)->data());
  const memory to(packed, queue.get_engine(), arrays.back().data());
  anydnn::reorder(from, to).execute(queue, from, to);
  if (packed.get_inner_nblks() == 0) return packed.get_strides();  // They may leave gaps, which no tag can tell.
  const std::string text = to_string(packed);                      // This is TYPE:TAG:SIZES.
  return text.substr(text.find(':') + 1, text.rfind(':') - text.find(':') - 1);
}

}  // namespace binding
