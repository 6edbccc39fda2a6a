/* As: c cpp cu
   Mended: cublas.h together with cublas_v2.h */
#include <cublas.h>
#include <cublas_v2.h>
#include "check.h"

COMPUTE {
    cublasHandle_t handle;
    cublasStatus status;
    START();
    status = cublasCreate(&handle);
    OK(status);
    return VERDICT();
}
