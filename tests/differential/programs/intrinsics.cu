// Device functions under their old names, at the edges of their ranges.
// $ nvcc intrinsics.cu -o app # in CI
// $ nvcc -arch=sm_20 --use_fast_math intrinsics.cu -o app
#include <math.h>
#include <texture_fetch_functions.h>

#include "common.h"

#define CALLS(X)                                           \
  X(saturate, saturate(real))                              \
  X(float_as_int, float_as_int(real))                      \
  X(float_as_uint, float_as_uint(real))                    \
  X(int_as_float, int_as_float(whole & 0xbfffffff))        \
  X(uint_as_float, uint_as_float(whole & 0xbfffffff))      \
  X(mul24, mul24(whole, 0x1800123))                        \
  X(umul24, umul24(whole, 0x1800123))                      \
  X(mulhi, mulhi(whole, -77777))                           \
  X(mulhi_unsigned, mulhi((unsigned)whole, 0xf0000001u))   \
  X(mulhi_mixed, mulhi(whole, 0xf0000001u))                \
  X(mul64hi, mul64hi((long long)whole << 20, -(3LL << 40))) \
  X(mul64hi_unsigned, mul64hi((unsigned long long)whole, 0xf000000000ull)) \
  X(float2int, float2int(real))                            \
  X(float2int_rounded, float2int(real, mode))              \
  X(float2uint, float2uint(real))                          \
  X(float2uint_rounded, float2uint(real, mode))            \
  X(int2float, int2float(whole))                           \
  X(int2float_rounded, int2float(whole, mode))             \
  X(uint2float, uint2float(whole))                         \
  X(uint2float_rounded, uint2float(whole, mode))           \
  X(cospi, cospi((double)(int)real))

#define KERNEL(name, call)                                    \
  __global__ void try_##name(double *out) {                   \
    float real = ((int)threadIdx.x / 4 - 16) * 0.25f;         \
    int whole = (threadIdx.x / 4 + 1) * 2654435761u;          \
    cudaRoundMode mode = cudaRoundMode(threadIdx.x % 4);      \
    out[threadIdx.x] = call;                                  \
    (void)real, (void)whole, (void)mode;                      \
  }
CALLS(KERNEL)

int main() {
  double *out = ramp<double>(128);
#define RUN(name, call) try_##name<<<1, 128>>>(out), show_results(#name, out, 128);
  CALLS(RUN)
}
