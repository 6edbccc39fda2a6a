/* As: c cpp cu
   Mended: CUBLAS_DATA_DOUBLE, CU_TARGET_COMPUTE_20 */
#include <cuda.h>
#include <cuda_runtime.h>
#include <library_types.h>
#include "check.h"

COMPUTE {
    START();
    CHECK(CUBLAS_DATA_DOUBLE == CUDA_R_64F);
    CHECK(CU_TARGET_COMPUTE_20 == 20);
    return VERDICT();
}
