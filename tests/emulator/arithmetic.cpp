// The instructions in which each lane computes a register from a few others. Approximate ones are exact here.
#include <cfloat>

#include "emulator/machine.hpp"
#include "emulator/numbers.hpp"

namespace emulator {
namespace {

using u64 = uint64_t;
using s64 = int64_t;

// Makes the action of compute(a, b, c, d), which gets the bits of the operands after the first. It runs in all lanes.
template <class Compute>
Action lanewise(const Instruction& i, Compute compute) {
  std::array<int, 5> numbers{};
  for (size_t n = 0; n < i.operands.size(); ++n) numbers.at(n) = i.reg(n);
  return {[numbers, compute](Warp& warp, Mask lanes) {
    Register result;
    for (int l = 0; l < kLanes; ++l)
      result[l] = compute(warp[numbers[1]][l], warp[numbers[2]][l], warp[numbers[3]][l], warp[numbers[4]][l]);
    if (lanes == warp.live) return warp[numbers[0]] = result, true;
    for_each_lane(lanes, [&](int lane) { warp[numbers[0]][lane] = result[lane]; });
    return true;
  }};
}

// Does the same for compute(a, b, c) of integers, of which a and b are extended from the instruction's type.
template <class Compute>
Action on_integers(const Instruction& i, Compute compute) {
  return lanewise(i, [type = i.types.back(), compute](u64 a, u64 b, u64 c, u64) -> u64 {
    return compute(extended(a, type), extended(b, type), c);
  });
}

// Does the same for compute(a, b, c) of real numbers, which may be packed in pairs.
Action on_reals(const Instruction& i, double (*compute)(double, double, double)) {
  const bool flushes = i.has("ftz"), saturates = i.has("sat");
  return lanewise(i, [=, type = i.types.back()](u64 a, u64 b, u64 c, u64) {
    const auto flushed = [&](double x) { return flushes && std::abs(x) < FLT_MIN ? std::copysign(0., x) : x; };
    u64 result = 0;
    for (int shift = 0; shift < type.count * type.bits; shift += type.bits) {
      const auto in = [&](u64 x) { return flushed(widen(x >> shift, type.kind)); };
      const double x = flushed(compute(in(a), in(b), in(c)));
      result |= narrow(saturates ? std::fmin(std::fmax(x, 0), 1) : x, type.kind) << shift;
    }
    return result;
  });
}

// Rounds to f32 towards minus infinity, as CUDA's exp does in one step.
double rounded_down(double x) {
  const auto nearest = static_cast<float>(x);
  return nearest > x ? std::nextafter(nearest, -INFINITY) : nearest;
}

std::optional<Action> decode_real(const Instruction& i) {
  const std::string& name = i.name();
  if (i.text == "fma.rn.f32")
    return lanewise(i,
                    [](u64 a, u64 b, u64 c, u64) { return as_bits(std::fma(as_float(a), as_float(b), as_float(c))); });
  if (i.text == "add.f32")
    return lanewise(i, [](u64 a, u64 b, u64, u64) { return as_bits(as_float(a) + as_float(b)); });
  if (i.text == "mul.f32")
    return lanewise(i, [](u64 a, u64 b, u64, u64) { return as_bits(as_float(a) * as_float(b)); });
  if (i.text == "fma.rm.f32") return on_reals(i, [](double a, double b, double c) { return rounded_down(a * b + c); });
  if (i.text == "add.rz.f32")
    return on_reals(i, [](double a, double b, double) { return std::copysign(rounded_down(std::abs(a + b)), a + b); });
  if (i.has("rm") || i.has("rz") || i.has("rp")) return std::nullopt;
  if (name == "max" && i.has("NaN"))
    return on_reals(i, [](double a, double b, double) { return std::isunordered(a, b) ? a + b : std::fmax(a, b); });
  static const std::map<std::string, double (*)(double, double, double)> kFunctions{
      {"add", [](double a, double b, double) { return a + b; }},
      {"sub", [](double a, double b, double) { return a - b; }},
      {"mul", [](double a, double b, double) { return a * b; }},
      {"div", [](double a, double b, double) { return a / b; }},
      {"fma", [](double a, double b, double c) { return a * b + c; }},
      {"min", [](double a, double b, double) { return std::fmin(a, b); }},
      {"max", [](double a, double b, double) { return std::fmax(a, b); }},
      {"copysign", [](double a, double b, double) { return std::copysign(b, a); }},
      {"neg", [](double a, double, double) { return -a; }},
      {"abs", [](double a, double, double) { return std::abs(a); }},
      {"rcp", [](double a, double, double) { return 1 / a; }},
      {"sqrt", [](double a, double, double) { return std::sqrt(a); }},
      {"rsqrt", [](double a, double, double) { return 1 / std::sqrt(a); }},
      {"ex2", [](double a, double, double) { return std::exp2(a); }},
      {"lg2", [](double a, double, double) { return std::log2(a); }},
      {"tanh", [](double a, double, double) { return std::tanh(a); }}};
  return kFunctions.contains(name) ? std::optional(on_reals(i, kFunctions.at(name))) : std::nullopt;
}

std::optional<Action> decode_integer(const Instruction& i) {
  const std::string& name = i.name();
  const int bits = i.types.back().bits;
  const bool is_signed = i.types.back().kind == Type::signed_integer;
  const auto is_less = [=](u64 a, u64 b) { return is_signed ? static_cast<s64>(a) < static_cast<s64>(b) : a < b; };
  if (name == "add") return on_integers(i, [](u64 a, u64 b, u64) { return a + b; });
  if (name == "sub") return on_integers(i, [](u64 a, u64 b, u64) { return a - b; });
  if (name == "neg") return on_integers(i, [](u64 a, u64, u64) { return -a; });
  if (name == "abs") return on_integers(i, [=](u64 a, u64, u64) { return is_less(a, 0) ? -a : a; });
  if (name == "min") return on_integers(i, [=](u64 a, u64 b, u64) { return is_less(a, b) ? a : b; });
  if (name == "max") return on_integers(i, [=](u64 a, u64 b, u64) { return is_less(a, b) ? b : a; });
  if (name == "mul" || name == "mad") {
    const u64 addend = name == "mad" ? ~u64{0} : 0;
    if (!i.has("hi")) return on_integers(i, [=](u64 a, u64 b, u64 c) { return a * b + (c & addend); });
    return on_integers(i, [=](u64 a, u64 b, u64 c) {
      __extension__ using Wide = unsigned __int128;
      const auto wide = [&](u64 x) { return is_signed ? static_cast<Wide>(static_cast<s64>(x)) : Wide{x}; };
      return static_cast<u64>(wide(a) * wide(b) >> bits) + (c & addend);
    });
  }
  if (name == "div" || name == "rem") {
    return on_integers(i, [=, is_remainder = name == "rem"](u64 a, u64 b, u64) {
      const u64 quotient = b == 0       ? ~u64{0}
                           : !is_signed ? a / b
                           : ~b == 0    ? -a
                                        : static_cast<s64>(a) / static_cast<s64>(b);
      return is_remainder ? a - quotient * b : quotient;
    });
  }
  if (name == "dp4a" || name == "dp2a") {
    const Type left{i.types[0].kind, name == "dp4a" ? 8 : 16}, right{i.types[1].kind, 8};
    return lanewise(i, [=, first = i.has("hi") ? 2 : 0](u64 a, u64 b, u64 c, u64) {
      for (int n = 0; n < 32 / left.bits; ++n)
        c += extended(a >> n * left.bits, left) * extended(b >> 8 * (first + n), right);
      return c;
    });
  }
  return std::nullopt;
}

u64 low_bits(u64 count) { return count >= 64 ? ~u64{0} : (u64{1} << count) - 1; }

u64 permuted(u64 a, u64 b, u64 selector) {
  const u64 bytes = (a & low_bits(32)) | b << 32;
  u64 result = 0;
  for (int n = 0; n < 4; ++n, selector >>= 4) {
    const u64 byte = bytes >> 8 * (selector & 7) & 0xff;
    result |= ((selector & 8) != 0 ? byte / 128 * 0xff : byte) << 8 * n;
  }
  return result;
}

std::optional<Action> decode_bits(const Instruction& i) {
  const std::string& name = i.name();
  const Type type = i.types.back();
  if (name == "selp") return lanewise(i, [](u64 a, u64 b, u64 c, u64) { return (c & 1) != 0 ? a : b; });
  if (name == "and") return lanewise(i, [](u64 a, u64 b, u64, u64) { return a & b; });
  if (name == "or") return lanewise(i, [](u64 a, u64 b, u64, u64) { return a | b; });
  if (name == "xor") return lanewise(i, [](u64 a, u64 b, u64, u64) { return a ^ b; });
  if (name == "not") return lanewise(i, [](u64 a, u64, u64, u64) { return ~a; });
  if (name == "shl")
    return lanewise(i, [](u64 a, u64 b, u64, u64) { return (b & low_bits(32)) > 63 ? 0 : a << (b & 63); });
  if (name == "shr") {
    return lanewise(i, [=](u64 a, u64 b, u64, u64) -> u64 {
      const u64 distance = b & low_bits(32);
      if (type.kind == Type::signed_integer) return static_cast<s64>(extended(a, type)) >> std::min<u64>(distance, 63);
      return distance > 63 ? 0 : extended(a, type) >> distance;
    });
  }
  if (name == "shf" && i.has("wrap")) {
    return on_integers(
        i, [is_left = i.has("l")](u64 a, u64 b, u64 c) { return (a | b << 32) >> (is_left ? 32 - c % 32 : c % 32); });
  }
  if (name == "bfe") {
    return on_integers(i, [=](u64 a, u64 b, u64 c) {
      return extended(a >> b % 64, {type.kind, static_cast<int>(c & 0xff)});
    });
  }
  if (name == "bfi") {
    return lanewise(i, [](u64 a, u64 b, u64 c, u64 d) {
      const u64 field = low_bits(d & 0xff) << c % 64;
      return (a << c % 64 & field) | (b & ~field);
    });
  }
  if (name == "lop3") {
    return lanewise(i, [](u64 a, u64 b, u64 c, u64 table) {
      u64 result = 0;
      for (int row = 0; row < 8; ++row)
        result |= -(table >> row & 1) & (row / 4 != 0 ? a : ~a) & (row / 2 % 2 != 0 ? b : ~b) & (row % 2 != 0 ? c : ~c);
      return result;
    });
  }
  if (i.text == "prmt.b32") return on_integers(i, permuted);
  if (name == "popc") return on_integers(i, [](u64 a, u64, u64) { return std::popcount(a); });
  if (name == "clz") return on_integers(i, [=](u64 a, u64, u64) { return std::countl_zero(a) - (64 - type.bits); });
  return std::nullopt;
}

// A move may also pack several registers into one, or unpack one.
Action decode_move(const Instruction& i) {
  const std::vector<int>& to = i.operands[0].registers;
  const std::vector<int>& from = i.operands[1].registers;
  if (to.size() == from.size())
    return lanewise(i, [offset = i.operands[1].offset](u64 a, u64, u64, u64) { return a + offset; });
  return in_each_lane([&, bits = i.types[0].bits](Warp& warp, int lane) {
    u64 whole = 0;
    for (size_t n = 0; n < from.size(); ++n)
      whole |= (warp[from[n]][lane] & low_bits(bits / from.size())) << n * bits / from.size();
    for (size_t n = 0; n < to.size(); ++n) warp[to[n]][lane] = whole >> n * bits / to.size();
  });
}

std::optional<Action> decode_comparison(const Instruction& i) {
  enum Outcome { less = 1, equal = 2, greater = 4, unordered = 8 };
  static const std::map<std::string, int> kTests{
      {"lt", less},           {"le", less | equal},           {"eq", equal},
      {"ne", less | greater}, {"ge", greater | equal},        {"gt", greater},
      {"nan", unordered},     {"num", less | equal | greater}};
  if (i.operands.size() != 3 || i.operands[0].registers.size() != 1) return std::nullopt;
  const std::string& test = i.words[1];
  const int passing = test.ends_with('u') ? kTests.at(test.substr(0, 2)) | unordered : kTests.at(test);
  const auto passes = [=](auto a, auto b) {
    return (passing & (a < b ? less : a == b ? equal : a > b ? greater : unordered)) != 0;
  };
  const Type type = i.types.back();
  if (type.kind == Type::unsigned_integer) return on_integers(i, [=](u64 a, u64 b, u64) { return passes(a, b); });
  if (type.is_integer())
    return on_integers(i, [=](u64 a, u64 b, u64) { return passes(static_cast<s64>(a), static_cast<s64>(b)); });
  return lanewise(i, [=](u64 a, u64 b, u64, u64) -> u64 { return passes(widen(a, type.kind), widen(b, type.kind)); });
}

u64 saturated(long double x, Type type) {
  const bool is_signed = type.kind == Type::signed_integer;
  const long double end = std::ldexp(1.L, type.bits - (is_signed ? 1 : 0));
  x = std::isnan(x) ? 0 : std::clamp(x, is_signed ? -end : 0, end - 1);
  return is_signed ? static_cast<s64>(x) : static_cast<u64>(x);
}

Action decode_conversion(const Instruction& i) {
  const Type to = i.types[0], from = i.types[1];
  const bool saturates = i.has("sat");
  if (i.has("pack")) {
    return lanewise(i, [=](u64 a, u64 b, u64 c, u64) {
      return (saturated(static_cast<int32_t>(b), to) & 0xff) | (saturated(static_cast<int32_t>(a), to) & 0xff) << 8 |
             c << 16;
    });
  }
  if (to.is_integer() && from.is_integer() && !saturates)
    return lanewise(i, [=](u64 a, u64, u64, u64) { return extended(extended(a, from), to); });
  if (to.kind == Type::tf32) {
    return lanewise(i, [ties_go_away = i.has("rna")](u64 a, u64, u64, u64) {
      const u64 tie_goes_up = ties_go_away ? 1 : a >> 13 & 1;
      return std::isnan(as_float(a)) ? 0x7fffffff : (a + 0xfff + tie_goes_up) & ~u64{0x1fff};
    });
  }

  using Rounding = double (*)(double);
  const Rounding round = i.has("rni")   ? Rounding([](double x) { return std::nearbyint(x); })
                         : i.has("rzi") ? Rounding([](double x) { return std::trunc(x); })
                         : i.has("rmi") ? Rounding([](double x) { return std::floor(x); })
                         : i.has("rpi") ? Rounding([](double x) { return std::ceil(x); })
                                        : Rounding([](double x) { return x; });
  const auto convert = [=, rectifies = i.has("relu"), stays_finite = i.has("satfinite")](u64 bits) {
    double x = from.kind == Type::signed_integer ? static_cast<double>(static_cast<s64>(extended(bits, from)))
               : from.is_integer()               ? static_cast<double>(extended(bits, from))
                                                 : round(widen(bits, from.kind));
    if (to.is_integer()) return saturated(x, to);
    if (saturates) x = std::fmin(std::fmax(x, 0), 1);
    return narrow(rectifies && x <= 0 ? 0 : x, to.kind, stays_finite);
  };
  return lanewise(i, [=](u64 a, u64 b, u64, u64) {
    if (to.count == 1) return convert(a);
    return from.count == 2 ? convert(a) | convert(a >> from.bits) << to.bits : convert(b) | convert(a) << to.bits;
  });
}

}  // namespace

std::optional<Action> decode_arithmetic(const Instruction& instruction) {
  if (instruction.types.empty() || instruction.has("cc")) return std::nullopt;
  if (instruction.name() == "mov") return decode_move(instruction);
  if (instruction.name() == "cvt") return decode_conversion(instruction);
  if (instruction.name() == "setp") return decode_comparison(instruction);
  if (auto action = decode_bits(instruction)) return action;
  return instruction.types.back().is_integer() ? decode_integer(instruction) : decode_real(instruction);
}

}  // namespace emulator
