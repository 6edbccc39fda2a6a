/* As: c cpp cu
   Mended: calls that cuSPARSE has lost
   Toolkits: libraries
   Libraries: -lcusparse */
#include <cusparse_v2.h>
#include "check.h"

COMPUTE {
    struct Data { float values[3], x[2], y[2], z[2]; int rows[3], columns[3]; } *data;
    const struct Data start = {{1, 2, 3}, {4, 5}, {0, 0}, {0, 0}, {0, 2, 3}, {0, 1, 1}};
    const float one = 1, zero = 0;
    cusparseHandle_t handle;
    cusparseMatDescr_t form;
    cusparseHybMat_t hyb;
    START();
    OK(cudaMallocManaged((void **)&data, sizeof start, cudaMemAttachGlobal));
    *data = start;
    OK(cusparseCreate(&handle));
    OK(cusparseCreateMatDescr(&form));
    OK(cusparseCreateHybMat(&hyb));
    OK(cusparseScsrmv(handle, CUSPARSE_OPERATION_TRANSPOSE, 2, 2, 3, &one, form, data->values, data->rows,
            data->columns,
                      data->x, &zero, data->y));
    OK(cusparseScsr2hyb(handle, 2, 2, form, data->values, data->rows, data->columns, hyb, 0,
            CUSPARSE_HYB_PARTITION_AUTO));
    OK(cusparseShybmv(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, form, hyb, data->x, &zero, data->z));
    OK(cudaDeviceSynchronize());
    CHECK(data->y[0] == 4 && data->y[1] == 23 && data->z[0] == 14 && data->z[1] == 15);
    return VERDICT();
}
