// All kernels, as one module. The host finds them by name.

#include "runtime/devices/cuda/kernels/decode.cuh"
#include "runtime/devices/cuda/kernels/element_layers.cuh"
#include "runtime/devices/cuda/kernels/matrix_product.cuh"
#include "runtime/devices/cuda/kernels/preprocess.cuh"
#include "runtime/devices/cuda/kernels/reducing_layers.cuh"
#include "runtime/devices/cuda/kernels/tiled_convolution.cuh"
#include "runtime/devices/cuda/kernels/window_layers.cuh"
