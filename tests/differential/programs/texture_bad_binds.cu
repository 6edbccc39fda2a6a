// Shows what bad binds return, and what cudaGetLastError then says. Each probe has a reference of its own.
// $ nvcc -arch=sm_35 texture_bad_binds.cu -o app
// $ nvcc -DNULL_POINTERS texture_bad_binds.cu -o app
// $ nvcc -DNO_GPU texture_bad_binds.cu -o app
#include "common.h"

static float *memory, *out, on_host[1024];
static size_t offset;
static cudaArray *floats, *bytes, *volume, *writable;
static const cudaChannelFormatDesc FLOAT = cudaCreateChannelDesc<float>();
static cudaChannelFormatDesc format(int x, int y, int z, cudaChannelFormatKind kind) { return cudaCreateChannelDesc(x, y, z, 0, kind); }

static cudaError_t launched(void (*kernel)(float *)) {
  kernel<<<1, 1>>>(out);
  return cudaPeekAtLastError();
}

// In a probe, `t` is the reference and `read` a kernel that fetches from it.
#define PROBE(name, Texture, fetch, call)                         \
  namespace name {                                                \
  Texture t;                                                      \
  __global__ void read(float *out) { *out = fetch; }              \
  void probe() {                                                  \
    show_status(#name, (call));                                   \
    cudaDeviceSynchronize(), cudaUnbindTexture(t), cudaGetLastError(); \
  }                                                               \
  }
typedef texture<float> Line;
typedef texture<float, 2> Plane;
typedef texture<int, 2> Ints;
typedef texture<unsigned char, 2, cudaReadModeNormalizedFloat> Unit;
#define LINE(name, call) PROBE(name, Line, tex1Dfetch(t, 0), call)
#define PLANE(name, call) PROBE(name, Plane, tex2D(t, 0, 0), call)
#define INTS(name, call) PROBE(name, Ints, tex2D(t, 0, 0), call)
#define UNIT(name, call) PROBE(name, Unit, tex2D(t, 0, 0), call)
// A failure of the step before the probed one must not be what cudaGetLastError tells.
#define AFTER(step) step, cudaGetLastError()

#ifdef NULL_POINTERS
#define PROBES(LINE, PLANE, INTS, UNIT)                                                     \
  LINE(null_reference, cudaBindTexture(0, (textureReference *)0, memory, &FLOAT, 64))       \
  LINE(unbind_null, cudaUnbindTexture((textureReference *)0))                               \
  LINE(offset_into_null, (AFTER(cudaBindTexture(0, t, memory, 64)), cudaGetTextureAlignmentOffset(0, t))) \
  PLANE(null_array, cudaBindTextureToArray(t, (cudaArray *)0))                              \
  PLANE(null_array_with_format, cudaBindTextureToArray(t, (cudaArray *)0, FLOAT))
#else
#define PROBES(LINE, PLANE, INTS, UNIT)                                                     \
  LINE(good, cudaBindTexture(0, t, memory, 64))                                             \
  LINE(misaligned_without_offset, cudaBindTexture(0, t, memory + 1, 64))                    \
  LINE(misaligned_with_offset, cudaBindTexture(&offset, t, memory + 1, 64))                 \
  LINE(inside_a_texel, cudaBindTexture(&offset, t, (char *)memory + 1, 64))                 \
  LINE(null_memory, cudaBindTexture(0, t, (void *)0, 64))                                   \
  LINE(null_memory_of_no_size, cudaBindTexture(0, t, (void *)0, 0))                         \
  LINE(no_size, cudaBindTexture(0, t, memory, 0))                                           \
  LINE(part_of_a_texel, cudaBindTexture(0, t, memory, 7))                                   \
  LINE(beyond_the_allocation, cudaBindTexture(0, t, memory, 1 << 26))                       \
  LINE(beyond_the_limit, cudaBindTexture(0, t, memory, (size_t)1 << 36))                    \
  LINE(host_memory, cudaBindTexture(&offset, t, on_host, 64))                               \
  LINE(three_channels, cudaBindTexture(0, t, memory, format(32, 32, 32, cudaChannelFormatKindFloat), 96)) \
  LINE(uneven_channels, cudaBindTexture(0, t, memory, format(32, 16, 0, cudaChannelFormatKindFloat), 96)) \
  LINE(doubles, cudaBindTexture(0, t, memory, cudaCreateChannelDesc<double>(), 64))         \
  LINE(another_kind, cudaBindTexture(0, t, memory, cudaCreateChannelDesc<int>(), 64))       \
  LINE(more_channels, cudaBindTexture(0, t, memory, cudaCreateChannelDesc<float4>(), 64))   \
  LINE(filtered_linear_memory, (t.filterMode = cudaFilterModeLinear, cudaBindTexture(0, t, memory, 64))) \
  LINE(normalized_linear_memory, (t.normalized = 1, cudaBindTexture(0, t, memory, 64)))     \
  LINE(line_on_a_plane, cudaBindTextureToArray(t, floats))                                  \
  LINE(unbind_unbound, cudaUnbindTexture(t))                                                \
  LINE(offset_of_unbound, cudaGetTextureAlignmentOffset(&offset, t))                        \
  LINE(offset_after_unbind, (AFTER(cudaBindTexture(0, t, memory, 64)), cudaUnbindTexture(t), cudaGetTextureAlignmentOffset(&offset, t))) \
  LINE(offset_after_a_bad_bind, (cudaBindTexture(0, t, memory, 64), AFTER(cudaBindTexture(0, t, memory + 1, 64)), cudaGetTextureAlignmentOffset(&offset, t))) \
  LINE(good_bind_keeps_the_last_error, (cudaSetDevice(999), cudaBindTexture(0, t, memory, 64))) \
  LINE(copy_of_a_reference, cudaBindTexture(0, &(copy = t), memory, &FLOAT, 64))            \
  LINE(unbind_a_copy, cudaUnbindTexture(&(copy = t)))                                       \
  LINE(look_up_no_reference, cudaGetTextureReference(&found, on_host))                      \
  PLANE(plane_on_linear_memory, cudaBindTexture(0, t, memory, 64))                          \
  PLANE(odd_pitch, cudaBindTexture2D(0, t, memory, 4, 4, 20))                               \
  PLANE(odd_pitch_of_one_row, cudaBindTexture2D(0, t, memory, 4, 1, 20))                    \
  PLANE(pitch_below_width, cudaBindTexture2D(0, t, memory, 64, 4, 32))                      \
  PLANE(no_width, cudaBindTexture2D(0, t, memory, 0, 4, 512))                               \
  PLANE(no_height, cudaBindTexture2D(0, t, memory, 4, 0, 512))                              \
  PLANE(too_high, cudaBindTexture2D(0, t, memory, 4, 1 << 20, 512))                         \
  PLANE(misaligned_plane, cudaBindTexture2D(0, t, memory + 8, 4, 4, 512))                   \
  PLANE(array_of_another_type, cudaBindTextureToArray(t, bytes))                            \
  PLANE(format_that_the_array_lacks, cudaBindTextureToArray(t, bytes, FLOAT))               \
  PLANE(plane_on_a_volume, cudaBindTextureToArray(t, volume))                               \
  PLANE(offset_of_an_array, (AFTER(cudaBindTextureToArray(t, floats)), cudaGetTextureAlignmentOffset(&offset, t))) \
  PLANE(unknown_address_mode, (t.addressMode[0] = cudaTextureAddressMode(9), cudaBindTextureToArray(t, floats))) \
  INTS(filtered_integers, (t.filterMode = cudaFilterModeLinear, cudaBindTexture2D(0, t, memory, 4, 4, 512))) \
  INTS(integers_filtered_at_the_launch, (AFTER(cudaBindTexture2D(0, t, memory, 4, 4, 512)), t.filterMode = cudaFilterModeLinear, launched(read))) \
  UNIT(floats_read_as_normalized, cudaBindTextureToArray(t, floats))                        \
  UNIT(ints_read_as_normalized, cudaBindTexture2D(0, t, memory, cudaCreateChannelDesc<int>(), 4, 4, 512))
#endif

static textureReference copy;
static const textureReference *found;
PROBES(LINE, PLANE, INTS, UNIT)

surface<void, 2> canvas;
__global__ void paint() { surf2Dwrite(1.f, canvas, 0, 0); }

int main() {
#ifdef NO_GPU
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  SAY("started: yes");
  show_status("bind", cudaBindTexture(0, good::t, on_host, 64));
  show_status("unbind", cudaUnbindTexture(good::t));
  show_status("launch", launched(good::read));
  return 0;
#endif
  memory = ramp<float>(4096), out = ramp<float>(1);
  cudaChannelFormatDesc byte = cudaCreateChannelDesc<unsigned char>();
  MUST(cudaMallocArray(&floats, &FLOAT, 8, 8));
  MUST(cudaMallocArray(&bytes, &byte, 8, 8));
  MUST(cudaMallocArray(&writable, &FLOAT, 8, 8, cudaArraySurfaceLoadStore));
  MUST(cudaMalloc3DArray(&volume, &FLOAT, make_cudaExtent(4, 4, 4)));
#define RUN(name, call) name::probe();
  PROBES(RUN, RUN, RUN, RUN)

  const surfaceReference *no_surface;
  show_status("surface on a plain array", cudaBindSurfaceToArray(canvas, floats));
  show_status("surface with another format", cudaBindSurfaceToArray(canvas, writable, byte));
  show_status("look up no surface", cudaGetSurfaceReference(&no_surface, on_host));
}
