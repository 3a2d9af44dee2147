// The tensor cores: ldmatrix, stmatrix, mma and wgmma. Sums of wider types than fp8 are rounded, where a card
// truncates.
#include <cstring>

#include "emulator/machine.hpp"
#include "emulator/numbers.hpp"

namespace emulator {
namespace {

constexpr int kRows = 16;    // A warp computes this many rows.
constexpr int kKBytes = 32;  // An instruction takes this much of K.
constexpr int kMostColumns = 256;

// Floats also hold the integers of one instruction exactly.
using MatrixA = std::array<std::array<float, kKBytes>, kRows>;
using MatrixB = std::array<std::array<float, kMostColumns>, kKBytes>;

float value_of(uint64_t bits, Type type) {
  return type.is_integer() ? static_cast<float>(static_cast<int64_t>(extended(bits, type))) : widen(bits, type.kind);
}

// Calls visit(k, value) for the elements in a word of a fragment, which starts at this byte of K.
template <class Visit>
void for_each_element(uint64_t word, int k_byte, Type type, Visit visit) {
  for (int byte = 0; byte < 4; byte += type.bytes())
    visit((k_byte + byte) / type.bytes(), value_of(word >> 8 * byte, type));
}

MatrixA fragment_a(Warp& warp, const Operand& fragment, Type type) {
  MatrixA a;
  for (int n = 0; n < 4 * kLanes; ++n) {
    const int word = n / kLanes, lane = n % kLanes;
    for_each_element(warp[fragment.registers.at(word)][lane], word / 2 * 16 + lane % 4 * 4, type,
                     [&](int k, float x) { a[word % 2 * 8 + lane / 4][k] = x; });
  }
  return a;
}

// Adds fp8 products as the H100 does: each term, and the sum so far, is cut off 13 bits below the largest of them.
float truncated_sum(float before, const MatrixA::value_type& a, const MatrixB& b, size_t column) {
  constexpr int kFractionBits = 13;
  float largest = std::abs(before);
  for (int k = 0; k < kKBytes; ++k) largest = std::max(largest, std::abs(a[k] * b[k][column]));
  const float unit = std::isnormal(largest) ? std::ldexp(1.F, std::ilogb(largest) - kFractionBits) : 1;
  float sum = std::trunc(before / unit);
  for (int k = 0; k < kKBytes; ++k) sum += std::trunc(a[k] * b[k][column] / unit);
  return sum * unit;
}

// Computes d = a * b + c, or without c if it is null.
void accumulate(Warp& warp, const Instruction& i, const MatrixA& a, const MatrixB& b, const Operand* c) {
  const std::vector<int>& d = i.operands[0].registers;
  const size_t columns = 2 * d.size();
  const bool is_integer = i.types[0].is_integer();
  for (int row = 0; row < kRows; ++row) {
    std::array<float, kMostColumns> sums;
    std::fill_n(sums.begin(), columns, 0.F);
    for (int k = 0; k < kKBytes / i.types[1].bytes(); ++k) {
      for (size_t column = 0; column < columns; ++column) sums[column] += a[row][k] * b[k][column];
    }
    for (size_t column = 0; column < columns; ++column) {
      const size_t number = column / 8 * 4 + row / 8 * 2 + column % 2;
      const size_t lane = row % 8 * 4 + column % 8 / 2;
      const uint64_t before = c != nullptr ? warp[c->registers[number]][lane] : 0;
      uint64_t& result = warp[d[number]][lane];
      result = is_integer ? before + static_cast<int64_t>(sums[column]) : as_bits(as_float(before) + sums[column]);
      if (i.types[1].kind >= Type::e4m3) result = as_bits(truncated_sum(as_float(before), a[row], b, column));
    }
  }
}

void multiply_fragments(Warp& warp, const Instruction& i) {
  MatrixB b;
  for (int n = 0; n < 2 * kLanes; ++n) {
    const int word = n / kLanes, lane = n % kLanes;
    for_each_element(warp[i.reg(2, word)][lane], word * 16 + lane % 4 * 4, i.types[2],
                     [&](int k, float x) { b[k][lane / 4] = x; });
  }
  accumulate(warp, i, fragment_a(warp, i.operands[1], i.types[1]), b, &i.operands[3]);
}

// This is an operand of wgmma in swizzled shared memory.
struct Descriptor {
  uint64_t bits;
  bool is_mn_major;
  int first_line, lines;

  // Calls visit(line, k_byte, chunk) for each 16 bytes, and returns a checksum of them.
  template <class Visit>
  uint64_t for_each_chunk(Block& block, Visit visit) const {
    const auto field = [&](int bit) { return (bits >> bit & 0x3fff) * 16; };
    if (bits >> 62 == 0) throw Fault("the emulator has no wgmma without a swizzle");
    const int row_bytes = 256 >> (bits >> 62);
    uint64_t checksum = 0;
    for (int n = 0; n < 2 * lines; ++n) {
      const int line = first_line + (is_mn_major ? n / 16 * 8 : n / 2);
      const int k_byte = is_mn_major ? n % 16 * 2 : n % 2 * 16;
      const int row = is_mn_major ? k_byte / 2 : line;
      const uint64_t along = is_mn_major ? 2 * line / row_bytes * field(16) + 2 * line % row_bytes : k_byte;
      std::array<uint64_t, 2> chunk{};
      const uint64_t address = field(0) + row / 8 * field(32) + static_cast<uint64_t>(row % 8 * row_bytes) + along;
      std::memcpy(chunk.data(), locate_shared(block, swizzled(address, row_bytes), 16), 16);
      checksum = 3 * checksum + chunk[0] + 5 * chunk[1];
      visit(line - first_line, k_byte, chunk);
    }
    return checksum;
  }

  template <class Visit>
  uint64_t for_each_element(Block& block, Type type, Visit visit) const {
    return for_each_chunk(block,
                          [&, count = 16 / type.bytes()](int line, int k_byte, const std::array<uint64_t, 2>& chunk) {
                            for (int e = 0, k = k_byte / type.bytes(); e < count; ++e) {
                              const float x = value_of(chunk[e * type.bits / 64] >> e * type.bits % 64, type);
                              is_mn_major ? visit(line + e, k, x) : visit(line, k + e, x);
                            }
                          });
  }
};

// The product is computed at once. When it is waited for, its B must still be the same.
void multiply_in_warpgroup(Warp& warp, const Instruction& i) {
  const bool has_fragment = i.operands[1].registers.size() > 1;
  const auto option = [&](size_t n) { return n < i.operands.size() ? static_cast<int32_t>(warp[i.reg(n)][0]) : 0; };
  const float sign = (option(4) < 0) != (option(5) < 0) ? -1 : 1;
  MatrixA a;
  if (has_fragment) a = fragment_a(warp, i.operands[1], i.types[1]);
  if (!has_fragment) {
    Descriptor{warp[i.reg(1)][0], option(6) != 0, warp.index % 4 * kRows, kRows}.for_each_element(
        *warp.block, i.types[1], [&](int row, int k, float x) { a[row][k] = x; });
  }
  MatrixB b;
  const Descriptor right{warp[i.reg(2)][0], option(has_fragment ? 6 : 7) != 0, 0,
                         2 * static_cast<int>(i.operands[0].registers.size())};
  const uint64_t checksum =
      right.for_each_element(*warp.block, i.types[2], [&](int column, int k, float x) { b[k][column] = sign * x; });
  accumulate(warp, i, a, b, (option(3) & 1) != 0 ? i.operands.data() : nullptr);
  warp.products.add([right, checksum, block = warp.block] {
    if (right.for_each_chunk(*block, [](int, int, const auto&) {}) != checksum)
      throw Fault("an operand of wgmma changed while it was in use");
  });
}

void move_matrices(Warp& warp, const Instruction& i, bool is_load, bool is_transposed) {
  const std::vector<int>& words = i.operands[is_load ? 0 : 1].registers;
  std::array<uint16_t*, kLanes> rows{};
  for (size_t lane = 0; lane < 8 * words.size(); ++lane) {
    const uint64_t address = warp.address(i.operands[is_load ? 1 : 0], static_cast<int>(lane));
    rows[lane] = reinterpret_cast<uint16_t*>(warp.locate(Space::shared, address, 16, 0));
  }
  for (size_t n = 0; n < kLanes * words.size(); ++n) {
    const size_t matrix = n / kLanes, lane = n % kLanes;
    const auto element = [&](size_t e) -> uint16_t& {
      return is_transposed ? rows[8 * matrix + lane % 4 * 2 + e][lane / 4]
                           : rows[8 * matrix + lane / 4][lane % 4 * 2 + e];
    };
    uint64_t& word = warp[words[matrix]][lane];
    if (is_load) word = element(0) | uint64_t{element(1)} << 16;
    if (!is_load) element(0) = word, element(1) = word >> 16;
  }
}

}  // namespace

std::optional<Action> decode_matrices(const Instruction& i) {
  if (i.name() == "ldmatrix" || i.name() == "stmatrix") {
    return in_whole_warp([&i, is_load = i.name() == "ldmatrix", is_transposed = i.has("trans")](Warp& warp) {
      move_matrices(warp, i, is_load, is_transposed);
    });
  }
  if (i.name() == "mma") return in_whole_warp([&i](Warp& warp) { multiply_fragments(warp, i); });
  if (i.name() != "wgmma") return std::nullopt;
  if (i.has("commit_group")) return in_whole_warp([](Warp& warp) { warp.products.commit(); });
  if (i.has("wait_group")) return in_whole_warp([&i](Warp& warp) { warp.products.wait(warp[i.reg(0)][0]); });
  return in_whole_warp([&i](Warp& warp) { multiply_in_warpgroup(warp, i); });
}

}  // namespace emulator
