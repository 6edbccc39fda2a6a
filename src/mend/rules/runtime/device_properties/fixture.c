/* As: c cpp cu
   Mended: removed fields of cudaDeviceProp */
#include <cuda_runtime.h>
#include "check.h"

/* A comment means nothing */ #define TEXT(words) #words

struct Own { int clockRate; };

#ifdef __cplusplus
struct Gpu : cudaDeviceProp { int memory() const { return memoryClockRate; } };
class Tuned : public cudaDeviceProp {
    int clockRate;
public:
    int set(Tuned &other) { return other.clockRate = 39; }
};
#endif

#ifdef __CUDACC__
__global__ void read(cudaDeviceProp gpu) { got[0] = gpu.clockRate; }
#endif

COMPUTE {
    struct cudaDeviceProp gpus[1];
    struct Own own = {0};
    int clock = 0;
    START();
    OK(cudaGetDeviceProperties(gpus, 0));
    OK(cudaDeviceGetAttribute(&clock, cudaDevAttrClockRate, 0));
    gpus->multiProcessorCount = gpus->pciBusID = 1;
    CHECK(gpus[own.clockRate].clockRate == clock);
    CHECK(sizeof TEXT(a /* c */ b) == 4);
#ifdef __cplusplus
    Gpu derived;
    Tuned tuned;
    OK(cudaGetDeviceProperties(&derived, 0));
    CHECK(derived.clockRate == clock && derived.memory() == gpus->memoryClockRate);
    CHECK(tuned.set(tuned) == 39);
#endif
#ifdef __CUDACC__
    read<<<1, 1>>>(gpus[0]);
    OK(cudaDeviceSynchronize());
    CHECK(got[0] == (float)clock);
#endif
    return VERDICT();
}
