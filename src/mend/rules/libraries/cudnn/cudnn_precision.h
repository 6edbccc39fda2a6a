/* Gives convolutions the precision that they had before cuDNN 8.

   Since cuDNN 8, a convolution of floats may round them to TF32 unless its descriptor forbids that. And before
   cuDNN 6, the arithmetic had the type of the data. A descriptor meets its data only in the calls below, which may
   stand in another file, so they are wrapped for the whole link. */
#include "wrappers.h"

CUDALD_FUNCTION cudnnStatus_t cudald_cudnn_keep_precision(cudnnConvolutionDescriptor_t convolution,
        cudnnFilterDescriptor_t filter) {
    int count, sizes[CUDNN_DIM_MAX], strides[CUDNN_DIM_MAX], dilations[CUDNN_DIM_MAX];
    cudnnDataType_t stored, computed;
    cudnnTensorFormat_t format;
    cudnnConvolutionMode_t mode;
    cudnnMathType_t math;
    cudnnStatus_t status = cudnnGetFilterNdDescriptor(filter, CUDNN_DIM_MAX, &stored, &format, &count, sizes);
    if (status || (stored != CUDNN_DATA_FLOAT && stored != CUDNN_DATA_DOUBLE)) return status;
    status = cudnnGetConvolutionMathType(convolution, &math);
    if (!status) status = cudnnGetConvolutionNdDescriptor(convolution, CUDNN_DIM_MAX - 2, &count, sizes, strides,
            dilations, &mode, &computed);
    if (!status && computed != stored && (computed == CUDNN_DATA_FLOAT || computed == CUDNN_DATA_DOUBLE))
        status = cudnnSetConvolutionNdDescriptor(convolution, count, sizes, strides, dilations, mode, stored);
    if (!status && stored == CUDNN_DATA_FLOAT && (math == CUDNN_DEFAULT_MATH || math == CUDNN_TENSOR_OP_MATH))
        status = cudnnSetConvolutionMathType(convolution, CUDNN_FMA_MATH);
    return status;
}

/* Among the parameters, one is called `convolution`, and `filter` names the filter's descriptor. */
#define CUDALD_KEEP_PRECISION(name, filter, parameters, arguments) \
    CUDALD_WRAP_HERE(cudnnStatus_t, name, parameters) \
    CUDALD_WRAPPER(cudnnStatus_t, name, parameters) { \
        cudnnStatus_t status = cudald_cudnn_keep_precision(convolution, filter); \
        return status ? status : CUDALD_WRAPPED(name) arguments; \
    }

/* Each pass takes two operands and makes a result. The three passes differ in which of those is the filter. */
#define CUDALD_PASS(Pass, Type, First, Second, Last, filter) \
    CUDALD_KEEP_PRECISION(cudnnConvolution##Pass, filter, \
        (cudnnHandle_t handle, const void *alpha, First first, const void *a, Second second, const void *b, \
         cudnnConvolutionDescriptor_t convolution, cudnnConvolution##Type##Algo_t algorithm, void *workspace, \
         size_t bytes, const void *beta, Last last, void *c), \
        (handle, alpha, first, a, second, b, convolution, algorithm, workspace, bytes, beta, last, c)) \
    CUDALD_KEEP_PRECISION(cudnnGetConvolution##Pass##WorkspaceSize, filter, \
        (cudnnHandle_t handle, First first, Second second, cudnnConvolutionDescriptor_t convolution, Last last, \
         cudnnConvolution##Type##Algo_t algorithm, size_t *bytes), \
        (handle, first, second, convolution, last, algorithm, bytes)) \
    CUDALD_KEEP_PRECISION(cudnnGetConvolution##Pass##Algorithm_v7, filter, \
        (cudnnHandle_t handle, First first, Second second, cudnnConvolutionDescriptor_t convolution, Last last, \
         int room, int *count, cudnnConvolution##Type##AlgoPerf_t *found), \
        (handle, first, second, convolution, last, room, count, found)) \
    CUDALD_KEEP_PRECISION(cudnnFindConvolution##Pass##Algorithm, filter, \
        (cudnnHandle_t handle, First first, Second second, cudnnConvolutionDescriptor_t convolution, Last last, \
         int room, int *count, cudnnConvolution##Type##AlgoPerf_t *found), \
        (handle, first, second, convolution, last, room, count, found)) \
    CUDALD_KEEP_PRECISION(cudnnFindConvolution##Pass##AlgorithmEx, filter, \
        (cudnnHandle_t handle, First first, const void *a, Second second, const void *b, \
         cudnnConvolutionDescriptor_t convolution, Last last, void *c, int room, int *count, \
         cudnnConvolution##Type##AlgoPerf_t *found, void *workspace, size_t bytes), \
        (handle, first, a, second, b, convolution, last, c, room, count, found, workspace, bytes))

CUDALD_PASS(Forward, Fwd, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t, cudnnTensorDescriptor_t, second)
CUDALD_PASS(BackwardData, BwdData, cudnnFilterDescriptor_t, cudnnTensorDescriptor_t, cudnnTensorDescriptor_t, first)
CUDALD_PASS(BackwardFilter, BwdFilter, cudnnTensorDescriptor_t, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t, last)

CUDALD_KEEP_PRECISION(cudnnConvolutionBiasActivationForward, filter,
    (cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t input, const void *x,
     cudnnFilterDescriptor_t filter, const void *w, cudnnConvolutionDescriptor_t convolution,
     cudnnConvolutionFwdAlgo_t algorithm, void *workspace, size_t bytes, const void *beta,
     cudnnTensorDescriptor_t addend, const void *z, cudnnTensorDescriptor_t bias, const void *b,
     cudnnActivationDescriptor_t activation, cudnnTensorDescriptor_t output, void *y),
    (handle, alpha, input, x, filter, w, convolution, algorithm, workspace, bytes, beta, addend, z, bias, b,
     activation, output, y))
