// What the drivers of the matrix products share.
#pragma once

#include "reference/product.hpp"
#include "run/workload.hpp"

namespace bench {

class Product : public Workload {
 protected:
  // Reads "[Bx]MxK:[Bx]KxN", or up to `most` such shapes, and makes src, weights and dst of the first two.
  explicit Product(const Case& problem, size_t most = 2);

  size_t rank() const { return dst.dims.size(); }
  double size_k() const { return static_cast<double>(shapes_[0].back()); }
  // From the option for its tag, and field `field` of --strides, which has `fields`.
  anydnn::memory::desc desc(const Input& tensor, const std::string& tag, size_t field, size_t fields = 3) const;

  // A factor as it is stored, with its zero point if it has one.
  struct Matrix {
    const Tensors& tensors;
    int arg;
    bool is_transposed = false;
  };
  // Of dst's sizes. A single column of `b` broadcasts.
  HostTensor sums(const Matrix& a, const Matrix& b) const;

  Case problem_;
  std::vector<Dims> shapes_;
};

std::vector<Option> product_options();

}  // namespace bench
