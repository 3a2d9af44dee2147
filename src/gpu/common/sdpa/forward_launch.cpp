#include "gpu/common/sdpa/forward_launch.hpp"

#include "gpu/common/codegen/epilogue.hpp"
#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {
namespace {

void define_results(Source& source, const SdpaProblem& p, const Epilogue& epilogue, int vector_width) {
  source.define("HAS_LOG_SUM_EXP", static_cast<bool>(p.log_sum_exp));
  define_tensor(source, "dst", p.dst);
  emit_epilogue(source, epilogue, p.dst, {.axis = Attention::kChannel, .vector_width = vector_width});
}

}  // namespace

double least_bytes(const SdpaProblem& p) {
  // A window or a paged cache leaves some keys unread.
  const double seen_by_any = p.usual_keys() + static_cast<double>(p.query_side().capacity - 1);
  const double keys_read = std::min(static_cast<double>(p.keys.size(Attention::kBatch) * p.page_size()),
                                    static_cast<double>(p.sequence_count()) * seen_by_any);
  const int64_t key_bytes = bytes_for(p.keys.type, p.head_size()) + bytes_for(p.values.type, p.value_size());
  return keys_read * static_cast<double>(p.key_heads() * key_bytes) +
         static_cast<double>(bytes_for(p.src.type, p.src.elements()) + bytes_for(p.dst.type, p.dst.elements()));
}

KeySplit::KeySplit(const SdpaProblem& p, int64_t groups, ScratchLedger& ledger) : count(groups) {
  if (!is_split()) return;
  const int64_t floats = p.dst.elements() / p.value_size() * count * (p.value_size() + 1);
  parts = ledger.book<float>(floats);
  bytes = static_cast<double>(floats) * sizeof(float);
}

KeySplit KeySplit::in_cluster(int64_t groups) {
  KeySplit split;
  split.count = groups;
  split.is_cluster = true;
  return split;
}

ForwardLaunch::ForwardLaunch(const SdpaProblem& p, const KeySplit& split, Kernel kernel, impl::Device& device)
    : p_(p), split_(split) {
  const int64_t tiles = p.query_tiles(p.group(), kernel.tile_rows);
  kernel.source.define("IS_SPLIT", split.is_split()).pass_divisor("splits", split.count).pass("tiles", tiles);
  define_results(kernel.source, p, split.needs_join() ? Epilogue() : p.epilogue, kernel.vector_width);
  main_ = SizedKernel(device, kernel.source, kernel.entry,
                      {.groups = tiles * p.key_heads() * split.count,
                       .threads = kernel.threads,
                       .shared_bytes = kernel.shared_bytes,
                       .cluster = split.is_cluster ? static_cast<int>(split.count) : 1});
  if (!split.needs_join()) return;

  const Grid grid = thread_each(p.dst.elements(), device.info());
  Source join("gpu/common/sdpa/sdpa_join.cl");
  join.define("THREADS", grid.threads).define("VALUE_SIZE", p.value_size());
  join.pass("count", p.dst.elements()).pass("splits", split.count);
  define_index_type(join, p);
  define_flat_rows(join, p);
  define_walk(join, walk_in_memory_order(p.dst));
  define_results(join, p, p.epilogue, 1);
  join_ = SizedKernel(device, join, "sdpa_join", grid);
}

void ForwardLaunch::run(const Args& args, Queue& queue) const {
  const Buffer log_sum_exp = p_.log_sum_exp ? args[ANYDNN_ARG_LOG_SUM_EXP] : Buffer{};
  const Buffer parts = split_.needs_join() ? args[split_.parts] : Buffer{};
  KernelArgs values(main_.sizes);
  add_attention_args(values, p_, args);
  for (const Buffer buffer : {args[ANYDNN_ARG_DST], log_sum_exp, parts}) values.add(buffer);
  if (!split_.needs_join()) add_epilogue_args(values, p_.epilogue, args);
  main_.launch(queue, values);
  if (!split_.needs_join()) return;

  KernelArgs joining(join_.sizes, parts, args[ANYDNN_ARG_DST], log_sum_exp);
  add_epilogue_args(joining, p_.epilogue, args);
  join_.launch(queue, joining);
}

}  // namespace anydnn::impl::gpu
