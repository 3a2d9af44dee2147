/// Engines (where primitives run) and streams (in which order).
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "anydnn/types.hpp"

namespace anydnn {
namespace impl {
class Engine;
class Stream;
}  // namespace impl

/// One device, or with kind::any the best device of each backend. The ANYDNN_* variables are read when it is made.
struct ANYDNN_API engine : handle<impl::Engine> {
  enum class kind {
    any = anydnn_any_engine,  ///< Spans all backends. Memory lives on the best device present; the library moves it as
                              ///< needed.
    cpu = anydnn_cpu,
    gpu = anydnn_gpu,  ///< CUDA devices first, then OpenCL GPUs.
  };

  using handle::handle;
  engine() = default;
  /// `index` is below get_count(engine_kind). The error for one that is not says why each backend is absent.
  engine(kind engine_kind, size_t index);

  /// How many engines of this kind can be made: 0 for `gpu` where there is no driver or device.
  static size_t get_count(kind engine_kind);
  kind get_kind() const;
  /// "cuda", "ocl" or "cpu": the backend that holds this engine's memory.
  std::string get_backend() const;
  /// That of the device that holds its memory, as the driver gives it.
  std::string get_device_name() const;
};

/// Runs primitives in the order in which they were given. On a GPU, execution returns before the work is done.
struct ANYDNN_API stream : handle<impl::Stream> {
  /// `out_of_order` permits and never requires: every stream keeps the order.
  enum class flags : unsigned {
    in_order = anydnn_stream_in_order,
    out_of_order = anydnn_stream_out_of_order,
    default_flags = anydnn_stream_default_flags
  };

  using handle::handle;
  stream() = default;
  /// A stream with a queue of its own. cuda_interop and ocl_interop make one on a queue of the caller's.
  explicit stream(const engine& owner, flags stream_flags = flags::default_flags);

  engine get_engine() const;
  /// Blocks until all work given to this stream is complete.
  stream& wait();
};

/// What one backend finds on this machine. The layout of this struct is frozen.
struct backend_report {
  std::string backend;
  std::vector<std::string> devices;
  std::string absence;  ///< Why `devices` is empty.
};
/// A report for each backend, in the order of preference. It does not throw for one that is absent.
ANYDNN_API std::vector<backend_report> list_backends();

}  // namespace anydnn
