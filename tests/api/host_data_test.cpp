#include <cmath>

#include "support/support.hpp"

namespace anydnn::test {
namespace {

using HostData = OnEachBackend<>;
ON_EACH_BACKEND(HostData);

TEST_P(HostData, CopiesConvertAndKeepTheLogicalOrder) {
  const stream queue(eng);
  const memory tensor({{2, 3}, dt::f16, tag::ba}, eng);
  copy_from_host(queue, tensor, std::vector<int32_t>{1, 2, 3, 4, 5, 2049});
  EXPECT_THAT(copy_to_host(queue, tensor), testing::ElementsAre(1, 2, 3, 4, 5, 2048));
  EXPECT_THAT(copy_to_host<uint8_t>(queue, tensor.view({{6}, dt::f16, tag::a})),
              testing::ElementsAre(1, 4, 2, 5, 3, 255));
  EXPECT_TRUE(fails([&] { copy_from_host(queue, tensor, std::vector<float>(5)); }, anydnn_invalid_arguments,
                    {"count is 5", "6 elements"}));
  EXPECT_TRUE(
      fails([&] { copy_to_host(queue, tensor, nullptr, 6, dt::f32); }, anydnn_invalid_arguments, {"values is null"}));
}

TEST_P(HostData, FillReplacesAnyContentsAndLeavesTheGaps) {
  const stream queue(eng);
  const memory whole = make_memory({{2, 3}, dt::f32, tag::ab}, eng, {NAN, HUGE_VALF, 7, 0, -3, 8});
  const memory part = whole.view({{2, 2}, dt::f32, {3, 1}});
  fill(queue, part, -2.5F);
  EXPECT_THAT(copy_to_host(queue, whole), testing::ElementsAre(-2.5, -2.5, 7, -2.5, -2.5, 8));
  fill(queue, part, NAN);
  EXPECT_THAT(copy_to_host(queue, part), testing::Each(testing::IsNan()));
}

}  // namespace
}  // namespace anydnn::test
