// Convolutions of cuDNN 5 and 7 with a fixed algorithm. The descriptor is set in another file.
// $ nvcc -w main.cpp describe.c -lcudnn -o app
// $ nvcc -arch=sm_30 -DCUDNN_7 main.cpp describe.c -lcudnn -o app
// Judged by arithmetic: no such cuDNN runs on today's GPUs.
// Needs cudnn.h.
#include <cudnn.h>

#include "common.h"

extern "C" void describe(cudnnConvolutionDescriptor_t convolution, cudnnDataType_t type);

enum { BATCH = 32, MAPS = 64, SIDE = 16, CELLS = BATCH * MAPS * SIDE * SIDE };

// TF32 would round each input to 1, and floats would do that to the doubles.
template <class T> void convolve(const char *label, cudnnHandle_t handle, cudnnDataType_t type, T input) {
  const cudnnConvolutionFwdAlgo_t forward = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;
  const cudnnConvolutionBwdDataAlgo_t backward = CUDNN_CONVOLUTION_BWD_DATA_ALGO_1;
  const size_t bytes = 1 << 26;
  const T one = 1, zero = 0;
  T *x = ramp<T>(CELLS, input), *w = ramp<T>(MAPS * MAPS, 1), *y = ramp<T>(CELLS);
  void *workspace;
  cudnnTensorDescriptor_t image;
  cudnnFilterDescriptor_t filter;
  cudnnConvolutionDescriptor_t convolution;
  MUST(cudaMalloc(&workspace, bytes));
  MUST(cudnnCreateTensorDescriptor(&image));
  MUST(cudnnCreateFilterDescriptor(&filter));
  MUST(cudnnCreateConvolutionDescriptor(&convolution));
  MUST(cudnnSetTensor4dDescriptor(image, CUDNN_TENSOR_NCHW, type, BATCH, MAPS, SIDE, SIDE));
  MUST(cudnnSetFilter4dDescriptor(filter, type, CUDNN_TENSOR_NCHW, MAPS, MAPS, 1, 1));
  describe(convolution, type);
  MUST(cudnnConvolutionForward(handle, &one, image, x, filter, w, convolution, forward, workspace, bytes, &zero,
                               image, y));
  expect(label, fetched(y + CELLS / 2), MAPS * input);
  describe(convolution, type);
  MUST(cudnnConvolutionBackwardData(handle, &one, filter, w, image, x, convolution, backward, workspace, bytes, &zero,
                                    image, y));
  expect(label, fetched(y + CELLS / 2), MAPS * input);
}

int main() {
  cudnnHandle_t handle;
  MUST(cudnnCreate(&handle));
  convolve<float>("floats", handle, CUDNN_DATA_FLOAT, 1 + 1.0 / (1 << 14));
  convolve<double>("doubles", handle, CUDNN_DATA_DOUBLE, 1 + 1.0 / (1 << 30));
  return verdict();
}
