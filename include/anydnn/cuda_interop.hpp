/// Running on the caller's CUDA context, streams and memory. No CUDA header is needed.
///
/// Device pointers go to memory(desc, engine, pointer). Primitives may be executed while their stream is being
/// captured; keep them alive for as long as the graph is launched.
#pragma once

#include "anydnn/engine.hpp"

struct CUctx_st;     // CUcontext is a pointer to this
struct CUstream_st;  // and both CUstream and cudaStream_t to this

namespace anydnn::cuda_interop {

/// An engine on a device ordinal and a context of that device, which must outlive the engine and its objects.
/// With no context it uses the primary one, as the CUDA runtime does.
ANYDNN_API engine make_engine(int device, CUctx_st* context = nullptr);
/// A stream that launches on `native`, which stays the caller's. Null is the default stream.
ANYDNN_API stream make_stream(const engine& owner, CUstream_st* native);

/// The objects behind a handle. It is an error if its memory is not on CUDA.
ANYDNN_API int get_device(const engine& owner);
ANYDNN_API CUctx_st* get_context(const engine& owner);
ANYDNN_API CUstream_st* get_stream(const stream& queue);

}  // namespace anydnn::cuda_interop
