/* As: c cpp cu
   Mended: NPP's calls without a context, NPP's sizes in an int
   Toolkits: libraries
   Libraries: -lnpps -lnppidei */
#include <nppi_data_exchange_and_initialization.h>
#include <npps.h>
#include "check.h"

COMPUTE {
    struct { int bytes, next; } size = {0, 7};
    const NppiSize pixel = {1, 1};
    cudaStream_t stream;
    Npp8u *buffer;
    float *cells;
    START();
    OK(cudaMallocManaged((void **)&cells, 4 * sizeof *cells, cudaMemAttachGlobal));
    cells[0] = 20, cells[1] = 21, cells[3] = 0;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(nppSetStream(stream));
    OK(nppsSumGetBufferSize_32f(2, &size.bytes));
    OK(cudaMalloc((void **)&buffer, size.bytes));
    OK(nppsAddC_32f_I(0.5f, cells, 2));
    OK(nppsSum_32f(cells, 2, cells + 2, buffer));
    /* This one is declared, so only the link misses it. */
    OK(nppiCopy_32f_C1R(cells + 2, 4, cells + 3, 4, pixel));
    OK(cudaStreamSynchronize(stream));
    CHECK(cells[3] == 42 && size.next == 7 && nppGetStream() == stream);
    return VERDICT();
}
