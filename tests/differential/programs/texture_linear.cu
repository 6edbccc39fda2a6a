// References on linear and pitched memory.
// $ nvcc -arch=sm_35 texture_linear.cu -o app # in CI
// $ nvcc -arch=sm_80 texture_linear.cu -o app
// $ nvcc -G texture_linear.cu -o app
// $ nvcc -gencode arch=compute_30,code=compute_30 texture_linear.cu -o app
#include "common.h"

static double *out;
static unsigned char *bytes;
__device__ float table[256];

// The kernel reads two texels before the memory and some after it, which give 0.
#define LINEAR(name, Type, mode, value)                 \
  texture<Type, 1, mode> name;                          \
  __global__ void read_##name(double *out, int shift) { \
    int i = (int)threadIdx.x - 2 + shift;               \
    out[threadIdx.x] = value;                           \
  }
#define AT(name) tex1Dfetch(name, i)
LINEAR(chars, char, cudaReadModeElementType, AT(chars))
LINEAR(signed_chars, signed char, cudaReadModeElementType, AT(signed_chars))
LINEAR(pixels, uchar4, cudaReadModeElementType, AT(pixels).x + 256 * AT(pixels).w)
LINEAR(short_pairs, short2, cudaReadModeElementType, AT(short_pairs).x - 3 * AT(short_pairs).y)
LINEAR(ushorts, unsigned short, cudaReadModeElementType, AT(ushorts))
LINEAR(ints, int, cudaReadModeElementType, AT(ints))
LINEAR(uint_quads, uint4, cudaReadModeElementType, AT(uint_quads).y ^ AT(uint_quads).z >> 3)
LINEAR(unit_bytes, unsigned char, cudaReadModeNormalizedFloat, AT(unit_bytes))
LINEAR(unit_chars, char4, cudaReadModeNormalizedFloat, AT(unit_chars).z)
LINEAR(unit_shorts, short2, cudaReadModeNormalizedFloat, AT(unit_shorts).y)
LINEAR(floats, float, cudaReadModeElementType, AT(floats))
LINEAR(single, float1, cudaReadModeElementType, AT(single).x)
LINEAR(quads, float4, cudaReadModeElementType, AT(quads).x + AT(quads).w)
LINEAR(doubles, int2, cudaReadModeElementType, __hiloint2double(AT(doubles).y, AT(doubles).x))

texture<float, 2> plane;
__global__ void read_plane(double *out, float scale, int shift) {
  out[threadIdx.x] = tex2D(plane, (threadIdx.x % 8 * 3.25f - 4) * scale + shift, (threadIdx.x / 8 * 1.75f - 2) * scale);
}
__global__ void add_one(float *to) { to[threadIdx.x] = tex1Dfetch(floats, threadIdx.x) + 1; }

#define READ(label, name, shift) read_##name<<<1, 64>>>(out, shift), show_results(label, out, 64)
#define TRY(name, memory, size) MUST(cudaBindTexture(0, name, memory, size)), READ(#name, name, 0), MUST(cudaUnbindTexture(name))
#define PLANE(label, scale, shift) read_plane<<<1, 64>>>(out, scale, shift), show_results(label, out, 64)

int main() {
  out = ramp<double>(64), bytes = (unsigned char *)ramp<unsigned>(512, 0x81c2e3f4u, 0x00311375);
  float *numbers = ramp<float>(4096, 1, 0.5), *other = ramp<float>(64), *host, *mapped;
  TRY(chars, bytes, 50);
  TRY(signed_chars, bytes, 50);
  TRY(pixels, bytes, 200);
  TRY(short_pairs, bytes, 200);
  TRY(ushorts, bytes, 100);
  TRY(ints, bytes, 200);
  TRY(uint_quads, bytes, 800);
  TRY(unit_bytes, bytes, 50);
  TRY(unit_chars, bytes, 200);
  TRY(unit_shorts, bytes, 200);
  TRY(floats, numbers, 200);
  TRY(single, numbers, 200);
  TRY(quads, numbers, 800);
  TRY(doubles, ramp<double>(64, 0.1, 1e-9), 400);

  MUST(cudaBindTexture(NULL, floats, numbers));
  READ("no size", floats, 100);
  MUST(cudaBindTexture(0, floats, numbers, cudaCreateChannelDesc<float>(), 64));
  READ("with a description", floats, 0);
  MUST(cudaBindTexture(0, floats, ramp<unsigned short>(64, 0x3c00, 64), cudaCreateChannelDescHalf(), 100));
  READ("halves read as floats", floats, 0);
  MUST(cudaBindTexture(0, &floats, numbers, &floats.channelDesc, 120));
  READ("the C form", floats, 0);

  size_t offset = 1, asked = 1;
  MUST(cudaBindTexture(&offset, floats, numbers + 133, 160));
  MUST(cudaGetTextureAlignmentOffset(&asked, floats));
  SAY("offset: %zu, %zu when asked", offset, asked);
  READ("at an offset", floats, offset / sizeof(float));
  READ("with the offset ignored", floats, 0);

  void *symbol;
  MUST(cudaGetSymbolAddress(&symbol, table));
  MUST(cudaMemcpy(symbol, numbers, sizeof table, cudaMemcpyDeviceToDevice));
  MUST(cudaBindTexture(&offset, floats, symbol, sizeof table));
  READ("a device variable", floats, offset / sizeof(float) + 2);

  MUST(cudaHostAlloc(&host, 256, cudaHostAllocMapped));
  for (int i = 0; i < 64; i++) host[i] = i * i;
  MUST(cudaHostGetDevicePointer(&mapped, host, 0));
  MUST(cudaBindTexture(0, floats, mapped, 256));
  READ("mapped memory", floats, 0);

  float *from = ramp<float>(64, 0, 1);
  for (int round = 0; round < 101; round++) {
    MUST(cudaBindTexture(0, floats, from, 256));
    add_one<<<1, 64>>>(other);
    if (round % 2) MUST(cudaUnbindTexture(floats));
    float *written = other;
    other = from, from = written;
  }
  show_results("two buffers in turn", from, 64);

  MUST(cudaBindTexture2D(0, plane, numbers, 16, 8, 512));
  PLANE("pitched", 1, 0);
  plane.filterMode = cudaFilterModeLinear;
  PLANE("pitched, filtered after binding", 1, 0);
  plane.normalized = true, plane.addressMode[0] = cudaAddressModeWrap, plane.addressMode[1] = cudaAddressModeMirror;
  PLANE("pitched, wrapped after binding", 0.125f, 0);
  plane.normalized = false, plane.addressMode[0] = plane.addressMode[1] = cudaAddressModeBorder;
  cudaChannelFormatDesc format = cudaCreateChannelDesc(32, 0, 0, 0, cudaChannelFormatKindFloat);
  MUST(cudaBindTexture2D(&offset, &plane, numbers, &format, 10, 5, 64));
  PLANE("pitched, the C form with a border", 1, 0);
  cudaError_t status = cudaBindTexture2D(&offset, plane, numbers + 8, format, 16, 8, 512);
  show_status("pitched at an offset", status);
  if (status == cudaSuccess) show("pitched offset", offset), PLANE("pitched, read at the offset", 1, offset / sizeof(float));
}
