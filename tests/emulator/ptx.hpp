// PTX as NVRTC writes it, parsed into kernels of instructions.
#pragma once

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace emulator {

// A Fault is anything that a card would refuse or get wrong, or that the emulator does not know.
struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Type {
  enum Kind { unsigned_integer, signed_integer, f32, tf32, f16, bf16, e4m3, e5m2 };
  Kind kind;
  int bits;
  int count = 1;  // It is 2 for packed types such as f16x2.

  bool is_integer() const { return kind <= signed_integer; }
  int bytes() const { return bits * count / 8; }
};

// Constants, addresses of variables and special registers all have a register's number, so an operand is a list of
// those.
struct Operand {
  std::vector<int> registers;
  int64_t offset = 0;  // An address adds this to its first register.
};

struct Instruction {
  std::string text;                // This is the opcode, such as "ld.global.v2.f32".
  std::vector<std::string> words;  // These are its parts between the dots.
  std::vector<Type> types;         // These are the words that name types.
  std::vector<Operand> operands;
  int guard = -1;  // The instruction runs where this predicate is not `is_guard_negated`.
  bool is_guard_negated = false;
  int target = -1;  // A branch goes to this instruction.

  const std::string& name() const { return words.front(); }
  bool has(std::string_view word) const;
  int reg(size_t operand, size_t element = 0) const { return operands.at(operand).registers.at(element); }
};

// These registers come first in every kernel. The sink takes results that are not wanted.
enum SpecialRegister { kThreadId, kBlockThreads, kBlockId, kGridBlocks, kLaneId, kSink, kSpecialRegisters };

// A block's shared memory starts at this address, as on a card.
constexpr uint32_t kFirstSharedAddress = 1024;

struct Kernel {
  struct Parameter {
    size_t offset, bytes;
  };
  std::vector<Parameter> parameters;
  std::vector<Instruction> instructions;
  std::map<uint64_t, int> constants;  // It maps each value to its register.
  int registers = kSpecialRegisters;
  int most_threads = 1024;
  size_t local_bytes = 0;
  size_t static_shared_end = kFirstSharedAddress;
};

struct Module {
  int arch = 0;
  std::map<std::string, Kernel, std::less<>> kernels;
  std::vector<std::vector<std::byte>> tables;  // These are the module's variables in global or constant memory.
};

// Dynamic shared memory follows the static, at a multiple of this.
constexpr size_t kDynamicSharedAlignment = 1024;
inline size_t aligned(size_t bytes, size_t alignment) { return (bytes + alignment - 1) / alignment * alignment; }

Module parse(std::string_view ptx);

}  // namespace emulator
