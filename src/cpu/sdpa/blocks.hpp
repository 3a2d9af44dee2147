// What both passes of attention do with blocks of queries and keys in working memory.
#pragma once

#include "common/problems/sdpa.hpp"
#include "cpu/runtime/workers.hpp"
#include "cpu/simd/kernels.hpp"

namespace anydnn::impl::cpu {

// A block of scores has at most this many rows and keys. It then stays in the second-level cache beside its factors.
constexpr int64_t kScoreRows = 8 * kTileRows;
constexpr int64_t kScoreKeys = 256;

// A Room is each worker's space for one matrix.
class Room {
 public:
  Room() = default;
  Room(const Workers& workers, ScratchLedger& ledger, int64_t rows, int64_t columns)
      : stride_(spread(columns)), share_(workers.book(ledger, rows * stride_)) {}
  Floats of(const Args& args, int worker, int64_t rows, int64_t columns) const {
    return {share_.of(args, worker), stride_, rows, columns};
  }

 private:
  int64_t stride_ = 0;
  Workers::Share share_;
};

inline Floats rows_of(const Floats& x, int64_t first, int64_t count) {
  return {x.row(first), x.stride, count, x.columns};
}
inline Floats columns_of(const Floats& x, int64_t first, int64_t count) {
  return {x.data + first, x.stride, x.rows, count};
}
// Sets each row up to the end of its last vector.
void fill(const Floats& x, float value);

// Tells whether working memory has a row for each token, or a column.
enum class Tokens { as_rows, as_columns };

// An AttentionHead is one key head of one sequence. Its rows count through the queries, and within each query through
// the heads of the group.
class AttentionHead {
 public:
  AttentionHead(const Attention& p, const Kernels& kernels, const Args& args, int64_t sequence, int64_t key_head);

  const sequences::Span& queries() const { return queries_; }
  const sequences::Span& keys() const { return keys_; }
  // Returns the keys that any of these rows sees.
  sequences::Range keys_seen(int64_t first_row, int64_t rows) const;
  // Returns the row's index among the batch, heads and tokens of the queries, counted row-major.
  int64_t flat_index(int64_t row) const;

  // These move rows of a tensor that has the tokens of the queries. Rows past the length are loaded as zeros.
  void load_rows(const Tensor& tensor, int id, int64_t first_row, const Floats& to) const;
  void store_rows(const Floats& from, const Tensor& tensor, int id, int64_t first_row) const;
  // These move tokens of a tensor that has those of the keys. A page that does not exist is loaded as zeros.
  void load_keys(const Tensor& tensor, int id, int64_t first_key, Tokens form, const Floats& to) const;
  void store_keys(const Floats& columns, const Tensor& tensor, int id) const;

  // Sets c = a x b, or adds that to it.
  void multiply(const Floats& a, const Floats& b, const Floats& c, bool adds = false) const;
  // Tells whether so few rows can be multiplied by keys and values where those lie, which then costs less than a copy.
  bool can_stream(int64_t rows) const;
  // These multiply by the keys or the values in place, which `can_stream` must allow.
  void stream_keys(const Floats& queries, int64_t first_key, const Floats& scores) const;
  void stream_values(const Floats& probabilities, int64_t first_key, const Floats& product) const;
  // Multiplies queries by the factor that makes their products the scores, or the argument of the soft cap's tanh.
  void scale_queries(const Floats& rows) const;
  // Applies the soft cap and all masks to such products. `slopes`, unless it is null, gets the cap's derivative.
  void finish_scores(const Floats& scores, int64_t first_row, int64_t first_key, const Floats* slopes = nullptr) const;

 private:
  // Calls visit(page, first token in it, keys done, count) for each stretch of keys that lie in one page. The page is
  // -1 if it does not exist.
  template <class Visit>
  void for_each_stretch(int64_t first_key, int64_t count, Visit visit) const;
  Strided row_in(const Tensor& tensor, int id, int64_t row) const;
  void add_streamed(const Floats& x, const Strided& matrix, const Floats& sums) const;
  void apply_mask(const Floats& scores, int64_t row, int64_t first_key) const;

  const Attention& p_;
  const Kernels& kernels_;
  const Args& args_;
  int64_t sequence_, key_head_, group_;
  sequences::Span queries_, keys_;
  sequences::Band band_;
};

}  // namespace anydnn::impl::cpu
