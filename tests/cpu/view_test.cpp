#include "cpu/tile/view.hpp"

#include "support/support.hpp"

namespace anydnn::impl::cpu {
namespace {

// Every offset must be the tensor's own, and every run must keep its promise.
void expect_agreement(const Tensor& tensor, const Dims& sizes, const Order& axes) {
  const IndexMap index_map(tensor, sizes, axes);
  for (int64_t i = 0; i < index_map.length(); ++i) {
    int64_t expected = 0;
    int64_t rest = i;
    for (auto axis = axes.rbegin(); axis != axes.rend(); rest /= sizes[*axis++]) {
      expected += tensor.size(*axis) == 1 ? 0 : tensor.offset_along(*axis, rest % sizes[*axis]);
    }
    ASSERT_EQ(index_map.offset(i), expected) << to_string(tensor) << " at " << i;
    const int64_t last = i + index_map.run(i) - 1;
    ASSERT_TRUE(i <= last && last < index_map.length()) << to_string(tensor) << " at " << i;
    ASSERT_EQ(index_map.offset(last), expected + (last - i) * index_map.stride()) << to_string(tensor) << " at " << i;
  }
}

TEST(CpuIndexMap, AgreesWithTheTensorInEveryOrderOfAxes) {
  for (const char* layout : {"abc", "cab", "aBc8b", "acB8b", "ABc4b8a2b", "Acb16a"}) {
    for (const Dims& sizes : {Dims{3, 17, 2}, Dims{16, 8, 3}, Dims{1, 3, 5}}) {
      Order axes{0, 1, 2};
      do {
        expect_agreement(Tensor::tagged(sizes, DataType::f32, layout), sizes, axes);
        expect_agreement(Tensor::tagged({sizes[0], 1, sizes[2]}, DataType::f32, layout), sizes, axes);
      } while (std::next_permutation(axes.begin(), axes.end()));
    }
  }
}

TEST(CpuIndexMap, JoinsAxesThatFollowOneAnother) {
  const Tensor tensor = Tensor::tagged({2, 8, 3, 5}, DataType::f32, "acdb");
  EXPECT_TRUE(IndexMap(tensor, tensor.sizes(), {0, 2, 3}).is_linear());
  EXPECT_FALSE(IndexMap(tensor, tensor.sizes(), {0, 3}).is_linear());
}

}  // namespace
}  // namespace anydnn::impl::cpu
