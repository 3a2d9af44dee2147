// Lets the AMX kernels run on a processor without AMX. With this library in LD_PRELOAD, Linux seems to offer and
// grant the tile registers, and each AMX instruction raises SIGILL and is carried out here, as Intel's manual defines
// it.
#include <dlfcn.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <csignal>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

constexpr int kRows = 16;
constexpr int kRowBytes = 64;
constexpr int kWords = kRowBytes / 4;
using Tile = std::array<std::array<uint32_t, kWords>, kRows>;

[[gnu::tls_model("initial-exec")]] thread_local std::array<Tile, 8> tiles;
[[gnu::tls_model("initial-exec")]] thread_local bool is_configured = false;
std::atomic<long> products;

void expect(bool holds, const char* otherwise) {
  if (holds) return;
  std::fprintf(stderr, "AMX emulator: %s\n", otherwise);
  std::_Exit(1);
}

// Every AMX instruction has a VEX prefix of three bytes, an opcode and a ModRM byte.
struct Instruction {
  explicit Instruction(const greg_t* registers) {
    constexpr std::array kRegisters{REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    const auto* code = std::bit_cast<const uint8_t*>(registers[REG_RIP]);
    expect(code[0] == 0xc4 && (code[1] & 0x1f) == 2, "an illegal instruction is not of AMX");
    opcode = code[3] << 8 | (code[2] & 3);
    reg = code[4] >> 3 & 7;
    rm = code[4] & 7;
    vvvv = ~code[2] >> 3 & 15;
    const int mod = code[4] >> 6;
    next = code + 5;
    has_address = mod != 3;
    if (!has_address) return;

    const int sib = rm == 4 ? *next++ : rm | 4 << 3;
    const int index = (sib >> 3 & 7) | (~code[1] >> 3 & 8);
    stride = index == 4 ? 0 : registers[kRegisters.at(index)] << (sib >> 6);
    const bool is_relative = mod == 0 && rm == 5;
    int32_t displacement = 0;
    if (mod == 1) displacement = (*next++ ^ 0x80) - 0x80;  // The byte has a sign.
    if (mod == 2 || is_relative) std::memcpy(&displacement, next, 4), next += 4;
    const greg_t base =
        is_relative ? std::bit_cast<greg_t>(next) : registers[kRegisters.at((sib & 7) | (~code[1] >> 2 & 8))];
    address = std::bit_cast<uint8_t*>(base + displacement);
  }

  int opcode;  // The low byte is the implied prefix: 0 for none, then 0x66, 0xf3 and 0xf2.
  int reg, rm, vvvv;
  bool has_address;
  uint8_t* address = nullptr;
  int64_t stride = 0;
  const uint8_t* next;
};

// Only the configuration in which all registers have their full size is known here.
void configure(const uint8_t* bytes) {
  std::array<uint8_t, 64> full{1};
  for (int tile = 0; tile < 8; ++tile) full.at(16 + 2 * tile) = kRowBytes, full.at(48 + tile) = kRows;
  expect(std::equal(full.begin(), full.end(), bytes), "the configuration is not the full one of palette 1");
  tiles = {};
  is_configured = true;
}

uint32_t add_bytes(uint32_t sum, uint32_t a, uint32_t b) {
  for (int shift = 0; shift < 32; shift += 8) sum += static_cast<uint8_t>(a >> shift) * static_cast<int8_t>(b >> shift);
  return sum;
}

uint32_t add_bfloats(uint32_t sum, uint32_t a, uint32_t b) {
  const auto flushed = [](float x) { return std::fpclassify(x) == FP_SUBNORMAL ? 0 : x; };
  const auto half = [&](uint32_t word, int shift) { return flushed(std::bit_cast<float>(word >> shift << 16)); };
  auto result = std::bit_cast<float>(sum);
  for (const int shift : {0, 16}) result = flushed(result + half(a, shift) * half(b, shift));
  return std::bit_cast<uint32_t>(result);
}

template <auto kAdd>
void multiply(const Instruction& i) {
  expect(i.reg != i.rm && i.reg != i.vvvv && i.rm != i.vvvv, "a product names a register twice");
  for (int m = 0; m < kRows; ++m) {
    for (int k = 0; k < kWords; ++k) {
      for (int n = 0; n < kWords; ++n)
        tiles[i.reg][m][n] = kAdd(tiles[i.reg][m][n], tiles[i.rm][m][k], tiles[i.vvvv][k][n]);
    }
  }
  ++products;
}

void execute(const Instruction& i) {
  enum {
    kConfigureOrRelease = 0x4900,
    kZero = 0x4903,
    kStore = 0x4b02,
    kLoad = 0x4b03,
    kBfloats = 0x5c02,
    kBytes = 0x5e01
  };
  if (i.opcode == kConfigureOrRelease && i.has_address) return configure(i.address);
  expect(is_configured, "the registers are not configured");
  Tile& tile = tiles.at(i.reg);
  switch (i.opcode) {
    case kConfigureOrRelease: is_configured = false; break;
    case kZero: tile = {}; break;
    case kLoad:
      for (int r = 0; r < kRows; ++r) std::memcpy(tile[r].data(), i.address + r * i.stride, kRowBytes);
      break;
    case kStore:
      for (int r = 0; r < kRows; ++r) std::memcpy(i.address + r * i.stride, tile[r].data(), kRowBytes);
      break;
    case kBfloats: multiply<add_bfloats>(i); break;
    case kBytes: multiply<add_bytes>(i); break;
    default: expect(false, "the instruction is unknown");
  }
}

void on_illegal_instruction(int /*signal*/, siginfo_t* /*info*/, void* context) {
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const Instruction instruction(registers);
  execute(instruction);
  registers[REG_RIP] = std::bit_cast<greg_t>(instruction.next);
}

void emulate() {
  struct sigaction action {};
  action.sa_sigaction = on_illegal_instruction;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGILL, &action, nullptr);
  static const bool is_checked_at_exit = std::atexit([] { expect(products > 0, "no product ran on AMX"); }) == 0;
  expect(is_checked_at_exit, "atexit failed");
}

}  // namespace

// NOLINTNEXTLINE(cert-dcl50-cpp, readability-inconsistent-declaration-parameter-name): it stands in for libc's.
extern "C" [[gnu::visibility("default")]] long syscall(long number, ...) noexcept {
  constexpr long kGetSupportedFeatures = 0x1021;
  constexpr long kRequestFeature = 0x1023;
  constexpr uint64_t kTileData = 1 << 18;
  std::array<long, 6> a{};
  va_list arguments;
  va_start(arguments, number);
  for (long& argument : a) argument = va_arg(arguments, long);
  va_end(arguments);
  static const auto real = reinterpret_cast<long (*)(long, ...)>(dlsym(RTLD_NEXT, "syscall"));
  const long result = real(number, a[0], a[1], a[2], a[3], a[4], a[5]);
  if (number != SYS_arch_prctl) return result;
  if (a[0] == kRequestFeature) return 0;
  if (a[0] != kGetSupportedFeatures) return result;
  uint64_t& features = *std::bit_cast<uint64_t*>(a[1]);
  if ((features & kTileData) == 0) emulate();
  features |= kTileData;
  return 0;
}
