/// anyDNN: deep-learning primitives with oneDNN's programming model, on CUDA, OpenCL and the CPU.
#pragma once

#include "anydnn/attention.hpp"
#include "anydnn/attributes.hpp"
#include "anydnn/convolution.hpp"
#include "anydnn/deconvolution.hpp"
#include "anydnn/elementwise.hpp"
#include "anydnn/engine.hpp"
#include "anydnn/host_data.hpp"
#include "anydnn/indexing.hpp"
#include "anydnn/inner_product.hpp"
#include "anydnn/matmul.hpp"
#include "anydnn/memory.hpp"
#include "anydnn/normalization.hpp"
#include "anydnn/pooling.hpp"
#include "anydnn/primitive.hpp"
#include "anydnn/softmax.hpp"
#include "anydnn/types.hpp"
