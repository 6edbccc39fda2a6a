/* As: c cpp cu
   Mended: what cuDNN has lost or changed
   Toolkits: libraries
   Libraries: -lcudnn */
#include <cudnn_cnn_infer.h>
#include "check.h"

COMPUTE {
    const float one = 1, zero = 0;
    float *cells;
    cudnnHandle_t handle;
    cudnnTensorDescriptor_t pixel;
    cudnnFilterDescriptor_t filter;
    cudnnConvolutionDescriptor_t convolution;
    cudnnConvolutionFwdAlgo_t algorithm;
    START();
    OK(cudaMallocManaged((void **)&cells, 192 * sizeof *cells, cudaMemAttachGlobal));
    cells[0] = 6, cells[64] = 7;
    OK(cudnnCreate(&handle));
    OK(cudnnCreateTensorDescriptor(&pixel));
    OK(cudnnCreateFilterDescriptor(&filter));
    OK(cudnnCreateConvolutionDescriptor(&convolution));
    OK(cudnnSetTensor4dDescriptor(pixel, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, 1, 1));
    OK(cudnnSetFilter4dDescriptor_v4(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 1, 1, 1, 1));
    OK(cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 1, 1, CUDNN_CONVOLUTION, CUDNN_DATA_FLOAT));
    OK(cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION));
    OK(cudnnGetConvolutionForwardAlgorithm(handle, pixel, filter, convolution, pixel,
            CUDNN_CONVOLUTION_FWD_NO_WORKSPACE, 0, &algorithm));
    OK(cudnnConvolutionForward(handle, &one, pixel, cells, filter, cells + 64, convolution, algorithm, 0, 0, &zero,
            pixel, cells + 128));
    OK(cudaDeviceSynchronize());
    CHECK(cells[128] == 42);
    return VERDICT();
}
