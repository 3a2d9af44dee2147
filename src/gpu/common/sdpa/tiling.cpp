#include "gpu/common/sdpa/tiling.hpp"

#include <bit>

#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {
namespace {

// This is the size of a Stage, with 64-bit indices.
int64_t shared_bytes(const AttentionTiling& t) {
  return 4 * ((t.rows() + t.columns()) * (t.chunk + 1 + 4) + t.rows() * (t.columns() + 1));
}

}  // namespace

std::vector<AttentionTiling> AttentionTiling::candidates(const DeviceInfo& device, int64_t summed_channels) {
  constexpr int64_t kMostAccumulators = 64;
  constexpr int64_t kMostStaticBytes = 48 << 10;  // CUDA allows no more shared memory that is not dynamic.
  std::vector<AttentionTiling> all{{.row_threads = 16, .lanes = 16, .rows_each = 4, .columns_each = 4, .chunk = 32},
                                   {.row_threads = 16, .lanes = 16, .rows_each = 2, .columns_each = 4, .chunk = 32},
                                   {.row_threads = 16, .lanes = 16, .rows_each = 1, .columns_each = 4, .chunk = 32},
                                   {.row_threads = 4, .lanes = 32, .rows_each = 1, .columns_each = 2, .chunk = 32}};
  std::erase_if(all, [&](const AttentionTiling& t) {
    return t.threads() > device.max_group_size ||
           shared_bytes(t) > std::min(device.shared_per_group, kMostStaticBytes) ||
           t.rows_each * div_up(summed_channels, t.lanes) > kMostAccumulators;
  });
  if (!all.empty()) return all;
  const int threads = std::min(32, static_cast<int>(std::bit_floor<unsigned>(device.max_group_size)));
  const int lanes = std::min(8, threads);
  return {{.row_threads = threads / lanes, .lanes = lanes, .rows_each = 1, .columns_each = 1, .chunk = 8}};
}

double AttentionTiling::us(const DeviceInfo& device, int64_t groups, double columns_passed,
                           int64_t multiply_adds) const {
  // These weigh an access of shared memory, and the staging of a channel, against a multiply-add.
  constexpr double kSharedLoad = 4;
  constexpr double kStaging = 16;
  // A compute unit reaches its rate only with this many threads.
  constexpr double kBusyThreads = 512;
  const double per_multiply_add =
      1 + kSharedLoad * (1. / rows_each + 1. / columns_each) + kStaging * (1. / rows() + 1. / columns());
  const double steps = std::ceil(columns_passed / columns());
  const double operations = 2 * steps * static_cast<double>(multiply_adds * rows() * columns()) * per_multiply_add;
  const double turns = std::max(static_cast<double>(div_up(groups, device.compute_units)), kBusyThreads / threads());
  return device.launch_us + turns * operations / (device.f32_rate / device.compute_units);
}

void define_flat_rows(Source& source, const Attention& p) {
  const Dims sizes = p.src.sizes();
  define_tensor(source, "flat", Tensor::row_major({sizes.begin(), sizes.end() - 1}, DataType::f32));
}

Source AttentionTiling::source(const char* file, const Attention& p) const {
  Source source = attention_source(file, p);
  source.define("ROW_THREADS", row_threads).define("LANES", lanes).define("CHUNK", chunk);
  source.define("ROWS_EACH", rows_each).define("COLUMNS_EACH", columns_each);
  return source;
}

Source attention_source(const char* file, const Attention& p) {
  const SdpaOptions& o = p.options;
  Source source(file);
  source.define("HEAD_SIZE", p.head_size())
      .define("VALUE_SIZE", p.value_size())
      .define("HAS_SOFT_CAP", o.soft_cap != 0);
  for (const auto& [name, tensor] : {std::pair("HAS_QUERY_LENGTHS", &o.query_lengths),
                                     {"HAS_KEY_LENGTHS", &o.key_lengths},
                                     {"HAS_QUERY_OFFSETS", &o.query_offsets},
                                     {"HAS_KEY_OFFSETS", &o.key_offsets},
                                     {"HAS_PAGES", &o.page_table}}) {
    source.define(name, static_cast<bool>(*tensor));
  }
  define_index_type(source, p);
  define_factor(source, "queries", p.src, p.src);
  define_factor(source, "keys", p.keys, p.keys);
  define_factor(source, "values", p.values, p.values);
  define_flat_rows(source, p);
  if (o.mask) {
    Tensor scores = o.mask;
    scores.axes[Attention::kBatch].size = p.sequence_count();
    define_tensor(source, "mask", o.mask, scores);
    source.define("MASK_IS_ADDED", is_real(o.mask.type));
  }

  const sequences::Band band = p.band();
  source.pass("left", band.left).pass("right", band.right).pass("is_from_bottom_right", band.is_from_bottom_right);
  source.pass("query_capacity", p.query_side().capacity).pass("key_capacity", p.key_side().capacity);
  source.pass("sequences", p.sequence_count())
      .pass_divisor("group", p.group())
      .pass_divisor("key_heads", p.key_heads());
  if (o.page_table) {
    source.pass_divisor("page_size", p.page_size()).pass("pages", p.keys.size(Attention::kBatch));
    source.pass("pages_per_sequence", o.page_table.size(1));
  }
  return source;
}

void add_attention_args(KernelArgs& values, const Attention& p, const Args& args) {
  const SdpaOptions& o = p.options;
  for (const int id : {ANYDNN_ARG_QUERIES, ANYDNN_ARG_KEYS, ANYDNN_ARG_VALUES}) values.add(args[id]);
  for (const auto& [id, tensor] : {std::pair(ANYDNN_ARG_ATTN_MASK, &o.mask),
                                   {ANYDNN_ARG_QUERY_LENGTHS, &o.query_lengths},
                                   {ANYDNN_ARG_KEY_LENGTHS, &o.key_lengths},
                                   {ANYDNN_ARG_QUERY_OFFSETS, &o.query_offsets},
                                   {ANYDNN_ARG_KEY_OFFSETS, &o.key_offsets},
                                   {ANYDNN_ARG_PAGE_TABLE, &o.page_table}}) {
    values.add(*tensor ? args[id] : Buffer{});
  }
  values.add(p.scale());
  values.add(o.soft_cap);
}

}  // namespace anydnn::impl::gpu
