// The instruction sets that the kernels are compiled for.
#pragma once

#include <string_view>

#include "common/core/device.hpp"

namespace anydnn::impl::cpu {

// The host's DeviceInfo::arch is one of these.
enum class Isa { scalar, neon, avx2, avx512, avx512_vnni, avx512_bf16, avx512_amx };

// Returns the best instruction set that this processor has, within a cap that is spelled as in ANYDNN_MAX_CPU_ISA, or
// empty.
Isa best_isa(std::string_view cap);
const char* name_of(Isa isa);
// Asks Linux to let this process use AMX, and tells whether it agrees. From then on the process's signal stacks must
// have room for the tile registers, so only a kernel that needs them asks.
bool request_amx();
inline Isa isa_of(const DeviceInfo& device) { return static_cast<Isa>(device.arch); }

// Returns the floats in a vector.
constexpr int lanes_of(Isa isa) { return isa == Isa::scalar ? 1 : isa == Isa::neon ? 4 : isa == Isa::avx2 ? 8 : 16; }
constexpr int kMostLanes = 16;

// The sums that the GEMM kernel keeps in registers are kTileRows rows of this many vectors.
constexpr int tile_vectors_of(Isa isa) { return isa == Isa::scalar || isa == Isa::avx2 ? 2 : 4; }
constexpr int kTileRows = 6;
// A tile register of AMX has this many rows, each of as many words.
constexpr int kAmxTile = 16;
// One call of the GEMM kernel takes at most this many words of K.
constexpr int kMostChunkWords = 256;

// The depthwise kernel keeps kFilterWindows windows of this many output lines in registers.
constexpr int filter_lines_of(Isa isa) { return isa == Isa::scalar || isa == Isa::avx2 ? 1 : 2; }
constexpr int kFilterWindows = 7;

}  // namespace anydnn::impl::cpu
