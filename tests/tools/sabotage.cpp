// Preloaded into benchdnn, this spoils each f32 result on the CPU, to show that benchdnn notices.
#include <dlfcn.h>

#include <anydnn/anydnn.hpp>
#include <cstdlib>

namespace {

[[gnu::noinline]] void* return_address() { return __builtin_return_address(0); }

}  // namespace

void anydnn::primitive::execute(const stream& queue, const std::unordered_map<int, memory>& args) const {
  const std::string kind = std::getenv("SABOTAGE");
  if (kind == "skip") return;
  // The function that this one hides has the same symbol.
  Dl_info self{};
  dladdr(return_address(), &self);
  using Execute = void (*)(const primitive*, const stream&, const std::unordered_map<int, memory>&);
  reinterpret_cast<Execute>(dlsym(RTLD_NEXT, self.dli_sname))(this, queue, args);

  static float calls = 0;
  if (kind == "scale") {
    if (args.contains(ANYDNN_ARG_DIFF_WEIGHTS))
      *static_cast<float*>(args.at(ANYDNN_ARG_DIFF_WEIGHTS).get_data_handle()) *= 1.01F;
    return;
  }
  const memory& dst = args.at(ANYDNN_ARG_DST);
  auto* values = static_cast<float*>(dst.get_data_handle());
  const size_t count = dst.get_desc().get_size() / sizeof(float);
  values[kind == "nudge"  ? 0
         : kind == "last" ? count - 1
                          : count] = (kind == "nudge" ? values[0] : 0) + 1e-3F * ++calls;
}
