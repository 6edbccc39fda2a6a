#include <cudnn.h>

#include "common.h"

void describe(cudnnConvolutionDescriptor_t convolution, cudnnDataType_t type) {
#ifdef CUDNN_7
  MUST(cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, type));
  MUST(cudnnSetConvolutionMathType(convolution, CUDNN_TENSOR_OP_MATH));
#else
  MUST(cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION));
#endif
}
