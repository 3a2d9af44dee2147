#include "drivers/geometry.hpp"

#include <algorithm>

#include "run/workload.hpp"

namespace bench {
namespace {

using Keys = std::map<std::string, int64_t>;

Keys parse_keys(const std::string& text, GeometryKind kind) {
  Words valid{"mb", "ic"};
  if (kind != GeometryKind::pool) valid.emplace_back("oc");
  if (kind == GeometryKind::conv || kind == GeometryKind::deconv) valid.emplace_back("g");
  for (const char field : std::string(kind == GeometryKind::ip ? "i" : "iokspd")) {
    for (const char axis : {'d', 'h', 'w'}) valid.push_back({field, axis});
  }
  Keys keys;
  for (size_t at = 0; at < text.size();) {
    const size_t digits = std::min(text.find_first_of("0123456789", at), text.size());
    const size_t end = std::min(text.find_first_not_of("0123456789", digits), text.size());
    const std::string key = valid[parse_choice(text.substr(at, digits - at), valid)];
    if (digits == end) raise("'{}' has no value", key);
    if (keys.contains(key)) raise("'{}' is given twice", key);
    keys[key] = parse_integer(text.substr(digits, end - digits));
    if (keys[key] > INT32_MAX) raise<Unsupported>("'{}' is {}; the limit is 2^31 - 1", key, keys[key]);
    at = end + (end < text.size() && text[end] == '_' ? 1 : 0);
  }
  return keys;
}

int64_t required(const Keys& keys, const std::string& key) {
  if (!keys.contains(key)) raise("'{}' is missing", key);
  return keys.at(key);
}

Geometry::Axis parse_axis(const Keys& keys, char name, GeometryKind kind) {
  const auto value = [&](char field, int64_t otherwise) {
    return keys.contains({field, name}) ? keys.at({field, name}) : otherwise;
  };
  Geometry::Axis axis;
  axis.in = required(keys, {'i', name});
  axis.taps = kind == GeometryKind::ip ? axis.in : required(keys, {'k', name});
  axis.stride = value('s', 1);
  axis.dilation = value('d', 0);
  if (axis.stride == 0) raise("'s{}' is 0", name);
  if (kind == GeometryKind::deconv) {
    axis.out = axis.in;
    axis.in = value('o', (axis.out - 1) * axis.stride + axis.extent() - 2 * value('p', 0));
    if (axis.in < 0) raise("the padding along '{}' is larger than the output", name);
    axis.pad = value('p', ((axis.out - 1) * axis.stride + axis.extent() - axis.in) / 2);
  } else if (keys.contains({'o', name})) {
    axis.out = value('o', 0);
    axis.pad = value('p', ((axis.out - 1) * axis.stride + axis.extent() - axis.in) / 2);
  } else {
    axis.pad = value('p', 0);
    const int64_t room = axis.in + 2 * axis.pad - axis.extent();
    if (room < 0)
      raise("the window spans {} along '{}', but the padded input only {}", axis.extent(), name,
            axis.in + 2 * axis.pad);
    axis.out = room / axis.stride + 1;
  }
  return axis;
}

}  // namespace

Dims Geometry::dims(Dims leading, int64_t Axis::*field) const {
  for (int i = 3 - spatial; i < 3; ++i) leading.push_back(axes[i].*field);
  return leading;
}

Dims Geometry::pads_right() const {
  Dims pads;
  for (int i = 3 - spatial; i < 3; ++i) pads.push_back(axes[i].pad_right());
  return pads;
}

std::vector<Geometry::Reader> Geometry::readers_of(int64_t pixel) const {
  std::vector<Reader> readers{{0, 0}};
  int64_t inner_pixels = volume(&Axis::in);
  for (const Axis& axis : axes) {
    inner_pixels /= axis.in;
    const int64_t reach = pixel / inner_pixels % axis.in + axis.pad;
    const int64_t first = std::max<int64_t>(reach - axis.extent() + axis.stride, 0) / axis.stride;
    std::vector<Reader> longer;
    for (const Reader& outer : readers) {
      for (int64_t output = first; output < axis.out && output * axis.stride <= reach; ++output) {
        const int64_t distance = reach - output * axis.stride;
        if (distance % (axis.dilation + 1) == 0)
          longer.push_back({outer.output * axis.out + output, outer.tap * axis.taps + distance / (axis.dilation + 1)});
      }
    }
    readers = std::move(longer);
  }
  return readers;
}

Geometry Geometry::transposed() const {
  Geometry result = *this;
  result.is_transposed = true;
  std::swap(result.ic, result.oc);
  for (Axis& axis : result.axes) std::swap(axis.in, axis.out);
  return result;
}

int64_t Geometry::input_pixel(int64_t output, int64_t tap) const {
  int64_t pixel = 0;
  int64_t stride = 1;
  for (int i = 2; i >= 3 - spatial; --i) {
    const int64_t reach = tap % axes[i].taps * (axes[i].dilation + 1) - axes[i].pad;
    const int64_t place = output % axes[i].out;
    if (is_transposed && (place - reach) % axes[i].stride != 0) return -1;
    const int64_t x = is_transposed ? (place - reach) / axes[i].stride : place * axes[i].stride + reach;
    if (x < 0 || x >= axes[i].in) return -1;
    pixel += x * stride;
    stride *= axes[i].in;
    output /= axes[i].out;
    tap /= axes[i].taps;
  }
  return pixel;
}

ImageDescriptor::ImageDescriptor(Case problem) : rest_(std::move(problem)) {
  rest_.descriptor = without_name(rest_.descriptor);
}

std::optional<std::string> ImageDescriptor::take(const std::string& key) {
  std::string& text = rest_.descriptor;
  const size_t start = text.find(key);
  if (start == std::string::npos) return std::nullopt;
  const size_t end = std::min(text.find_first_not_of("0123456789.e+-", start + key.size()), text.size());
  std::string value = text.substr(start + key.size(), end - start - key.size());
  text.erase(start, end - start + (text[end] == '_' ? 1 : 0));
  return value;
}

// The keys are those of an inner product's src.
Dims ImageDescriptor::dims() const {
  if (rest_.descriptor.find("oc") != std::string::npos) raise("it has the key 'oc', but the channels are 'ic'");
  Case product = rest_;
  product.descriptor += "oc1";
  const Geometry g = parse_geometry(product, GeometryKind::ip);
  return g.dims({g.mb, g.ic}, &Geometry::Axis::in);
}

Geometry parse_geometry(const Case& problem, GeometryKind kind) {
  const Keys keys = parse_keys(without_name(problem.descriptor), kind);
  Geometry g;
  if (keys.contains("mb")) g.mb = keys.at("mb");
  if (parse_integer(problem["mb"]) > 0) g.mb = parse_integer(problem["mb"]);
  g.has_groups = keys.contains("g");
  g.groups = g.has_groups ? keys.at("g") : 1;
  g.ic = required(keys, "ic");
  g.oc = kind == GeometryKind::pool ? g.ic : required(keys, "oc");
  if (g.groups == 0 || g.ic % g.groups != 0 || g.oc % g.groups != 0) {
    raise("g is {}, which does not divide both ic {} and oc {}", g.groups, g.ic, g.oc);
  }

  if (kind == GeometryKind::deconv) std::swap(g.ic, g.oc);

  // As in oneDNN, keys at their defaults do not describe an axis, nor does the dilation of a pooling.
  const auto has = [&](char axis) {
    return std::any_of(keys.begin(), keys.end(), [&](auto& entry) {
      const auto& [key, value] = entry;
      if (key.size() != 2 || key[1] != axis) return false;
      return key[0] == 's' ? value != 1
                           : key[0] == 'i' || (value != 0 && (key[0] != 'd' || kind != GeometryKind::pool));
    });
  };
  if (has('d') && has('h') != has('w')) raise("with keys for 'd', give both 'h' and 'w' or neither");
  g.spatial = has('d') ? 3 : has('h') ? 2 : has('w') ? 1 : 0;
  if (g.spatial == 0 && kind != GeometryKind::ip) raise("'ih' or 'iw' is missing");
  for (int i = 3 - g.spatial; i < 3; ++i) g.axes[i] = has("dhw"[i]) ? parse_axis(keys, "dhw"[i], kind) : g.axes[i - 1];
  return g;
}

}  // namespace bench
