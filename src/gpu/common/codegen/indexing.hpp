// Generates the index arithmetic of kernels that take any layout. Its sizes and strides are launch arguments.
#pragma once

#include <string>
#include <vector>

#include "common/core/problem.hpp"
#include "common/tensor/window.hpp"
#include "gpu/common/jit/source.hpp"

namespace anydnn::impl::gpu {

// Returns the axis along which neighbours in memory lie.
int innermost_axis(const Tensor& tensor);
// Tells whether every stretch of `length` elements along `axis` that starts at a multiple of `length` is one aligned
// vector.
bool has_vectors(const Tensor& tensor, int axis, int length);
// Returns the longest vector of at most kVectorBytes that all these tensors have along `axis`; 1 unless `aligned`.
int vector_length(const std::vector<const Tensor*>& tensors, int axis, bool aligned);

// Returns that length if it fills kVectorBytes, and otherwise 1. Where vectors matter little, this saves kernels.
int whole_vector_or_one(const std::vector<const Tensor*>& tensors, int axis, bool aligned);

// A kernel's pointer to a type of 4 bits counts bytes.
inline int elements_per_address(DataType type) { return bits_of(type) < 8 ? 2 : 1; }

// Tells whether this axis or a later one has padding.
bool has_padding_from(const Tensor& tensor, int axis);

// This is one digit of a thread's or group's number: it moves along `axis` in `count` steps of `scale`.
struct Digit {
  int axis;
  int64_t count;
  int64_t scale;
};
using Walk = std::vector<Digit>;  // The outermost digit comes first.

// Visits the tensor, padding included, in the order of its memory, `vector_width` elements of the innermost axis at a
// time.
Walk walk_in_memory_order(const Tensor& tensor, int vector_width = 1);
int64_t length_of(const Walk& walk);

// Returns the offset in `tensor` of the Position `at`, as an expression. Axes on which `whole` is larger broadcast.
std::string offset_expression(Source& source, const Tensor& tensor, const Tensor& whole);

// Makes index_t as wide, and Position as long, as the problem's arguments need. It also holds `largest`.
void define_index_type(Source& source, const Problem& problem, int64_t largest = 0);
// Makes a type known, if the dialect does not have it already.
void define_type(Source& source, DataType type);
// Defines NAME_T, and index_t name_offset(Position).
void define_tensor(Source& source, const std::string& name, const Tensor& tensor, const Tensor& whole);
inline void define_tensor(Source& source, const std::string& name, const Tensor& tensor) {
  define_tensor(source, name, tensor, tensor);
}
// Does the same for a factor of a product. Its strides equal another tensor's only by chance, so it shares none.
void define_factor(Source& source, const std::string& name, const Tensor& tensor, const Tensor& whole);
// Defines bool is_padding(Position).
void define_padding(Source& source, const Tensor& tensor);
// Returns the walk without the digits of one axis.
Walk without_axis(Walk walk, int axis);
// Defines Position name(uindex_t number).
void define_walk(Source& source, const Walk& walk, const char* name = "position_of");
// Defines what window.h needs: the filter's geometry as constants, and the images' sizes as launch arguments.
void define_window(Source& source, const Window& window);

}  // namespace anydnn::impl::gpu
