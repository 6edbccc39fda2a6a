// Surface references of every shape, and a texture that reads what one wrote.
// $ nvcc -arch=sm_35 surfaces.cu -o app # in CI
// $ nvcc -arch=sm_80 -rdc=true surfaces.cu -o app
// $ nvcc -G surfaces.cu -o app
#include "common.h"

// Each is written, then read in another order, into a variable and as a value.
#define SURFACE(name, shape, call, ...)                              \
  surface<void, shape> name;                                         \
  __global__ void write_##name(int first) {                          \
    int i = threadIdx.x;                                             \
    call##write(first + i * i, name, __VA_ARGS__);                   \
  }                                                                  \
  __global__ void read_##name(int *out) {                            \
    int i = 63 - threadIdx.x, value;                                 \
    call##read(&value, name, __VA_ARGS__);                           \
    out[threadIdx.x] = value + 2 * call##read<int>(name, __VA_ARGS__); \
  }
SURFACE(line, 1, surf1D, i * 4)
SURFACE(plane, 2, surf2D, i % 8 * 4, i / 8)
SURFACE(volume, cudaSurfaceType3D, surf3D, i % 4 * 4, i / 4 % 4, i / 16)
SURFACE(lines, cudaSurfaceType1DLayered, surf1DLayered, i % 16 * 4, i / 16)
SURFACE(planes, cudaSurfaceType2DLayered, surf2DLayered, i % 4 * 4, i / 4 % 4, i / 16)
SURFACE(cube, cudaSurfaceTypeCubemap, surfCubemap, i % 4 * 4, i / 4 % 4, i / 16)
SURFACE(cubes, cudaSurfaceTypeCubemapLayered, surfCubemapLayered, i % 4 * 4, i / 4 % 4, i / 16 * 3)

texture<int, 2> written;
__global__ void fetch_written(int *out) { out[threadIdx.x] = tex2D(written, threadIdx.x % 8, threadIdx.x / 8); }

__global__ void past_the_edges(int *out) {
  int x = (int)threadIdx.x % 16 * 4 - 16, y = threadIdx.x / 16 * 3;
  surf2Dwrite(-1, plane, 400, y, cudaBoundaryModeZero);
  out[threadIdx.x] = surf2Dread<int>(plane, x, y, cudaBoundaryModeClamp) + 10000 * surf2Dread<int>(plane, x, y, cudaBoundaryModeZero);
}

__device__ void put(surface<void, 2> to, float4 value, int i) { surf2Dwrite(value, to, i % 8 * 16, i / 8); }
__global__ void write_quads() { put(plane, make_float4(threadIdx.x, 1, 2, 3 * threadIdx.x), threadIdx.x); }
__global__ void write_bytes() { surf2Dwrite((unsigned char)(5 * threadIdx.x), plane, threadIdx.x % 8, threadIdx.x / 8); }

template <class T> cudaArray *array_of(int width, int height, int depth, unsigned flags = 0) {
  cudaArray *array;
  cudaChannelFormatDesc format = cudaCreateChannelDesc<T>();
  MUST(cudaMalloc3DArray(&array, &format, make_cudaExtent(width, height, depth), flags | cudaArraySurfaceLoadStore));
  return array;
}

template <class T> void show_array(const char *label, cudaArray *array, int width) {
  T *copy = ramp<T>(width * 8);
  MUST(cudaMemcpy2DFromArray(copy, width * sizeof(T), array, 0, 0, width * sizeof(T), 8, cudaMemcpyDeviceToDevice));
  show_results(label, copy, width * 8);
}

#define TRY(name, ...) \
  MUST(cudaBindSurfaceToArray(name, array_of<int>(__VA_ARGS__))), write_##name<<<1, 64>>>(__LINE__), read_##name<<<1, 64>>>(out), show_results(#name, out, 64)

int main() {
  int *out = ramp<int>(64);
  TRY(line, 64, 0, 0);
  TRY(plane, 8, 8, 0);
  TRY(volume, 4, 4, 4);
  TRY(lines, 16, 0, 4, cudaArrayLayered);
  TRY(planes, 4, 4, 4, cudaArrayLayered);
  TRY(cube, 4, 4, 6, cudaArrayCubemap);
  TRY(cubes, 4, 4, 12, cudaArrayCubemap | cudaArrayLayered);
  past_the_edges<<<1, 64>>>(out), show_results("past the edges", out, 64);

  cudaArray *first = array_of<int>(8, 8, 0), *second = array_of<int>(8, 8, 0);
  cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  const surfaceReference *found;
  MUST(cudaGetSurfaceReference(&found, &plane));
  MUST(cudaBindSurfaceToArray(plane, first, format));
  write_plane<<<1, 64>>>(1000);
  MUST(cudaBindSurfaceToArray(found, second, &format));
  write_plane<<<1, 64>>>(2000);
  show_array<int>("the first of two bindings", first, 8);
  show_array<int>("the second, by the C form", second, 8);
  MUST(cudaBindTextureToArray(written, first));
  fetch_written<<<1, 64>>>(out), show_results("through a texture", out, 64);

  cudaArray *quads = array_of<float4>(8, 8, 0), *bytes = array_of<unsigned char>(8, 8, 0);
  MUST(cudaBindSurfaceToArray(plane, quads));
  write_quads<<<1, 64>>>(), show_array<float>("float4, passed by value", quads, 32);
  MUST(cudaBindSurfaceToArray(plane, bytes));
  write_bytes<<<1, 64>>>(), show_array<unsigned char>("bytes", bytes, 8);
}
