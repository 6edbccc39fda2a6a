/* The calls and types that cuDNN 6 to 8 removed or changed. */
#pragma GCC system_header
#if CUDNN_MAJOR >= 8

#ifdef CUDALD_WANTS_old_precision
#include "cudnn_precision.h"
#endif

#define CUDALD_WANTS_PREFERENCE(Type, PASS) \
    (CUDALD_WANTS_cudnnConvolution##Type##Preference_t || CUDALD_WANTS_CUDNN_CONVOLUTION_##PASS##_NO_WORKSPACE || \
     CUDALD_WANTS_CUDNN_CONVOLUTION_##PASS##_PREFER_FASTEST || \
             CUDALD_WANTS_CUDNN_CONVOLUTION_##PASS##_SPECIFY_WORKSPACE_LIMIT)
#define CUDALD_PREFERENCE(Type, PASS) \
    typedef enum { \
        CUDNN_CONVOLUTION_##PASS##_NO_WORKSPACE, CUDNN_CONVOLUTION_##PASS##_PREFER_FASTEST, \
                CUDNN_CONVOLUTION_##PASS##_SPECIFY_WORKSPACE_LIMIT \
    } cudnnConvolution##Type##Preference_t;

#if CUDALD_WANTS_PREFERENCE(Fwd, FWD)
CUDALD_PREFERENCE(Fwd, FWD)
#endif
#if CUDALD_WANTS_PREFERENCE(BwdData, BWD_DATA)
CUDALD_PREFERENCE(BwdData, BWD_DATA)
#endif
#if CUDALD_WANTS_PREFERENCE(BwdFilter, BWD_FILTER)
CUDALD_PREFERENCE(BwdFilter, BWD_FILTER)
#endif

/* Chooses the best algorithm whose workspace fits the limit. The list may give a workspace for another math
   type than the descriptor has, so the function asks for each size again. */
#define CUDALD_CHOOSE(Pass, Type, First, Second, Last) \
    CUDALD_FUNCTION cudnnStatus_t cudnnGetConvolution##Pass##Algorithm(cudnnHandle_t handle, \
            cudnn##First##Descriptor_t first, cudnn##Second##Descriptor_t second, \
            cudnnConvolutionDescriptor_t convolution, cudnn##Last##Descriptor_t last, int preference, \
            size_t limit, cudnnConvolution##Type##Algo_t *algorithm) { \
        cudnnConvolution##Type##AlgoPerf_t found[32]; \
        int count = 0, i; \
        size_t bytes; \
        cudnnStatus_t status; \
        if (!algorithm || preference < 0 || preference > 2) return CUDNN_STATUS_BAD_PARAM; \
        status = cudnnGetConvolution##Pass##Algorithm_v7(handle, first, second, convolution, last, 32, &count, found); \
        if (preference != 2) limit = preference ? ~(size_t)0 : 0; \
        for (i = 0; !status && i < count; i++) \
            if (!found[i].status && !cudnnGetConvolution##Pass##WorkspaceSize(handle, first, second, convolution, \
                    last, found[i].algo, &bytes) && bytes <= limit) \
                return *algorithm = found[i].algo, CUDNN_STATUS_SUCCESS; \
        return status ? status : CUDNN_STATUS_NOT_SUPPORTED; \
    }

#ifdef CUDALD_WANTS_cudnnGetConvolutionForwardAlgorithm
CUDALD_CHOOSE(Forward, Fwd, Tensor, Filter, Tensor)
#endif
#ifdef CUDALD_WANTS_cudnnGetConvolutionBackwardDataAlgorithm
CUDALD_CHOOSE(BackwardData, BwdData, Filter, Tensor, Tensor)
#endif
#ifdef CUDALD_WANTS_cudnnGetConvolutionBackwardFilterAlgorithm
CUDALD_CHOOSE(BackwardFilter, BwdFilter, Tensor, Tensor, Filter)
#endif

/* Before cuDNN 6, these two calls had no parameter for the type of the arithmetic. cuDNN 6 kept that form under
   the names that end in _v4. cudnn_precision.h corrects the type once the data's type is known. */
#define CUDALD_SET_CONVOLUTION \
    (cudnnConvolutionDescriptor_t convolution, int pad_h, int pad_w, int u, int v, int dilation_h, int dilation_w, \
            cudnnConvolutionMode_t mode) { \
        return cudnnSetConvolution2dDescriptor(convolution, pad_h, pad_w, u, v, dilation_h, dilation_w, mode, \
                CUDNN_DATA_FLOAT); \
    }
#define CUDALD_GET_CONVOLUTION \
    (cudnnConvolutionDescriptor_t convolution, int *pad_h, int *pad_w, int *u, int *v, int *dilation_h, \
            int *dilation_w, cudnnConvolutionMode_t *mode) { \
        cudnnDataType_t computed; \
        return cudnnGetConvolution2dDescriptor(convolution, pad_h, pad_w, u, v, dilation_h, dilation_w, mode, \
                &computed); \
    }

#ifdef CUDALD_WANTS_cudnnSetConvolution2dDescriptor
CUDALD_OVERLOAD cudnnStatus_t CUDALD_OLD(cudnnSetConvolution2dDescriptor) CUDALD_SET_CONVOLUTION
#endif
#ifdef CUDALD_WANTS_cudnnSetConvolution2dDescriptor_v4
CUDALD_FUNCTION cudnnStatus_t cudnnSetConvolution2dDescriptor_v4 CUDALD_SET_CONVOLUTION
#endif
#ifdef CUDALD_WANTS_cudnnGetConvolution2dDescriptor
CUDALD_OVERLOAD cudnnStatus_t CUDALD_OLD(cudnnGetConvolution2dDescriptor) CUDALD_GET_CONVOLUTION
#endif
#ifdef CUDALD_WANTS_cudnnGetConvolution2dDescriptor_v4
CUDALD_FUNCTION cudnnStatus_t cudnnGetConvolution2dDescriptor_v4 CUDALD_GET_CONVOLUTION
#endif

/* cuDNN 8 has these calls of cuDNN 7 under names that end in _v6. The older form with eight arguments has no
   successor, so it becomes a removed name that a finding explains. */
#if CUDNN_MAJOR == 8 && CUDALD_WANTS_cudnnSetRNNDescriptor
#define CUDALD_ELEVENTH(a, b, c, d, e, f, g, h, i, j, eleventh, ...) eleventh
#define cudnnSetRNNDescriptor(...) \
    CUDALD_ELEVENTH(__VA_ARGS__, cudnnSetRNNDescriptor_v6, , cudnnSetRNNDescriptor_v5, )(__VA_ARGS__)
#endif
#if CUDNN_MAJOR == 8 && CUDALD_WANTS_cudnnGetRNNDescriptor
#define cudnnGetRNNDescriptor cudnnGetRNNDescriptor_v6
#endif

/* C has no overloads, so the number of arguments picks the form. */
#ifndef __cplusplus
#define CUDALD_TENTH(a, b, c, d, e, f, g, h, i, tenth, ...) tenth
#define CUDALD_BY_COUNT(name, ...) CUDALD_TENTH(__VA_ARGS__, name, cudald_old_##name, name, name, name, name, name, \
        name, name, name)(__VA_ARGS__)
#ifdef CUDALD_WANTS_cudnnSetConvolution2dDescriptor
#define cudnnSetConvolution2dDescriptor(...) CUDALD_BY_COUNT(cudnnSetConvolution2dDescriptor, __VA_ARGS__)
#endif
#ifdef CUDALD_WANTS_cudnnGetConvolution2dDescriptor
#define cudnnGetConvolution2dDescriptor(...) CUDALD_BY_COUNT(cudnnGetConvolution2dDescriptor, __VA_ARGS__)
#endif
#endif

#endif
