#include "common/problems/sdpa.hpp"

#include <cmath>

namespace anydnn::impl {
namespace {

const int32_t* table_in(const Args* args, int id, const Tensor& tensor) {
  return args != nullptr && tensor ? (*args)[id].as<int32_t>() : nullptr;
}

}  // namespace

float Attention::scale() const {
  return options.scale.value_or(static_cast<float>(1 / std::sqrt(static_cast<double>(head_size()))));
}

int64_t Attention::sequence_count() const {
  return options.query_offsets ? options.query_offsets.size(0) - 1 : src.size(kBatch);
}

sequences::Side Attention::query_side(const Args* args) const {
  return {.offsets = table_in(args, ANYDNN_ARG_QUERY_OFFSETS, options.query_offsets),
          .lengths = table_in(args, ANYDNN_ARG_QUERY_LENGTHS, options.query_lengths),
          .capacity = src.size(kToken),
          .sequences = sequence_count()};
}

sequences::Side Attention::key_side(const Args* args) const {
  return {
      .offsets = table_in(args, ANYDNN_ARG_KEY_OFFSETS, options.key_offsets),
      .lengths = table_in(args, ANYDNN_ARG_KEY_LENGTHS, options.key_lengths),
      .capacity = checked_size(page_size(), options.page_table ? options.page_table.size(1) : 1, 0, "the paged cache"),
      .sequences = sequence_count()};
}

sequences::Band Attention::band() const {
  const int64_t open = query_side().capacity + key_side().capacity;
  const auto side = [&](int64_t given) { return given < 0 ? open : std::min(given, open); };
  return {side(options.left), side(options.right), options.corner == diagonal::bottom_right ? 1 : 0};
}

int64_t Attention::query_tiles(int64_t heads_per_token, int64_t tile_rows) const {
  const int64_t rows = src.size(kToken) * heads_per_token;
  return options.query_offsets ? rows / tile_rows + sequence_count() + 2 : sequence_count() * div_up(rows, tile_rows);
}

double Attention::usual_keys() const {
  const auto usual = [&](const sequences::Side& side, const Tensor& offsets) {
    const int64_t length = offsets ? div_up(side.capacity, std::max<int64_t>(side.sequences, 1)) : side.capacity;
    return sequences::Span{0, 0, length, length};
  };
  const sequences::Span all_queries = usual(query_side(), options.query_offsets);
  const int64_t middle = all_queries.length / 2;
  const sequences::Range seen = keys_seen(band(), all_queries, usual(key_side(), options.key_offsets), middle, middle);
  return static_cast<double>(std::max<int64_t>(seen.end - seen.begin, 1));
}

std::string Attention::details() const {
  std::string text = fmt::format("scale {}", scale());
  if (options.soft_cap != 0) text += fmt::format(" cap {}", options.soft_cap);
  if (options.left >= 0 || options.right >= 0) {
    text += fmt::format(" window {}:{}:{}", options.corner == diagonal::top_left ? "top_left" : "bottom_right",
                        options.left, options.right);
  }
  // The list of tensors alone would not tell these apart.
  if (options.query_lengths) text += " query_lengths";
  if (options.query_offsets) text += " query_offsets";
  return text;
}

std::vector<Argument> Attention::inputs() const {
  std::vector<Argument> all{{.id = ANYDNN_ARG_QUERIES, .tensor = src},
                            {.id = ANYDNN_ARG_KEYS, .tensor = keys},
                            {.id = ANYDNN_ARG_VALUES, .tensor = values},
                            table(ANYDNN_ARG_ATTN_MASK, options.mask),
                            table(ANYDNN_ARG_QUERY_LENGTHS, options.query_lengths),
                            table(ANYDNN_ARG_KEY_LENGTHS, options.key_lengths),
                            table(ANYDNN_ARG_QUERY_OFFSETS, options.query_offsets),
                            table(ANYDNN_ARG_KEY_OFFSETS, options.key_offsets),
                            table(ANYDNN_ARG_PAGE_TABLE, options.page_table)};
  std::erase_if(all, [](const Argument& argument) { return !argument.tensor; });
  return all;
}

std::vector<Argument> SdpaProblem::main_arguments() const {
  std::vector<Argument> all = inputs();
  all.push_back(output(ANYDNN_ARG_DST, dst));
  if (log_sum_exp) all.emplace_back(output(ANYDNN_ARG_LOG_SUM_EXP, log_sum_exp)).streamed = false;
  return all;
}

std::vector<Argument> SdpaBackwardProblem::main_arguments() const {
  std::vector<Argument> all = inputs();
  all.insert(all.end(), {{.id = kArgSaved, .tensor = result},
                         {.id = ANYDNN_ARG_DIFF_DST, .tensor = diff_result},
                         table(ANYDNN_ARG_LOG_SUM_EXP, log_sum_exp),
                         output(ANYDNN_ARG_DST, dst),
                         output(ANYDNN_ARG_DIFF_KEYS, diff_keys),
                         output(ANYDNN_ARG_DIFF_VALUES, diff_values)});
  return all;
}

}  // namespace anydnn::impl
