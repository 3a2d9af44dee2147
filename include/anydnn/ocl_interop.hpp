/// Running on the caller's OpenCL context, queues and buffers. No OpenCL header is needed.
///
/// The library retains what it is given. What it returns is not retained, and lives as long as the object it came from.
#pragma once

#include "anydnn/engine.hpp"
#include "anydnn/memory.hpp"

// cl_device_id, cl_context, cl_command_queue and cl_mem point to these
struct _cl_device_id;
struct _cl_context;
struct _cl_command_queue;
struct _cl_mem;

namespace anydnn::ocl_interop {

/// An engine of kind `gpu` on one device of a context.
ANYDNN_API engine make_engine(_cl_device_id* device, _cl_context* context);
/// A stream that enqueues on `native`, an in-order queue of the engine's context and device.
ANYDNN_API stream make_stream(const engine& owner, _cl_command_queue* native);
/// A memory in a buffer of the engine's context, which must hold descriptor.get_size() bytes.
ANYDNN_API memory make_memory(const memory::desc& descriptor, const engine& owner, _cl_mem* buffer);
/// Points a memory at another such buffer.
ANYDNN_API void set_mem_object(const memory& tensor, _cl_mem* buffer);

/// The objects behind a handle. It is an error if its memory is not on OpenCL.
ANYDNN_API _cl_device_id* get_device(const engine& owner);
ANYDNN_API _cl_context* get_context(const engine& owner);
ANYDNN_API _cl_command_queue* get_command_queue(const stream& queue);
ANYDNN_API _cl_mem* get_mem_object(const memory& tensor);

}  // namespace anydnn::ocl_interop
