// References on arrays: every dimension and mode, and fields that change after binding.
// $ nvcc -arch=sm_35 texture_arrays.cu -o app # in CI
// $ nvcc -arch=sm_80 texture_arrays.cu -o app
// $ nvcc -G -rdc=true texture_arrays.cu -o app
#include "common.h"

static float *out;

#define TEXTURE(name, Type, shape, mode, value)                                          \
  texture<Type, shape, mode> name;                                                       \
  __global__ void read_##name(float *out, float scale) {                                 \
    int i = threadIdx.x;                                                                 \
    float x = (i % 8 * 1.75f - 2.125f) * scale, y = (i / 8 * 1.5f - 1.25f) * scale;      \
    float z = (i % 5 * 2.5f - 1) * scale;                                                \
    out[i] = value;                                                                      \
    (void)x, (void)y, (void)z;                                                           \
  }
#define PLAIN cudaReadModeElementType
TEXTURE(line, float, 1, PLAIN, tex1D(line, x))
TEXTURE(plane, float, 2, PLAIN, tex2D(plane, x, y))
TEXTURE(volume, float, 3, PLAIN, tex3D(volume, x, y, z))
TEXTURE(lines, float, cudaTextureType1DLayered, PLAIN, tex1DLayered(lines, x, i % 3))
TEXTURE(planes, float, cudaTextureType2DLayered, PLAIN, tex2DLayered(planes, x, y, i % 3))
TEXTURE(cube, float, cudaTextureTypeCubemap, PLAIN, texCubemap(cube, x - 4 * scale, y - 4 * scale, z - 3 * scale))
TEXTURE(cubes, float, cudaTextureTypeCubemapLayered, PLAIN, texCubemapLayered(cubes, x - 4 * scale, y - 4 * scale, z, i % 2))
TEXTURE(gathered, float, 2, PLAIN, tex2Dgather(gathered, x, y).x + 1000 * tex2Dgather(gathered, x, y, 0).z)
TEXTURE(picture, uchar4, 2, cudaReadModeNormalizedFloat, tex2D(picture, x, y).x + 4 * tex2D(picture, x, y).y)
TEXTURE(labels, short2, cudaTextureType3D, PLAIN, tex3D(labels, x, y, z).x + tex3D(labels, x, y, z).y)
TEXTURE(levels, float, 2, PLAIN, tex2DLod(levels, x, y, i % 7 * 0.375f))
TEXTURE(sloped, float, 2, PLAIN, tex2DGrad(sloped, x, y, make_float2(i / 128.f, 0), make_float2(0, 0.125f)))
TEXTURE(line_levels, float, 1, PLAIN, tex1DLod(line_levels, x, i % 3))
TEXTURE(volume_levels, float, 3, PLAIN, tex3DLod(volume_levels, x, y, z, i % 3))

// Every array here has texels of 4 bytes.
static void fill(cudaArray *array, float first) {
  cudaChannelFormatDesc format;
  cudaMemcpy3DParms copy = {0};
  MUST(cudaArrayGetInfo(&format, &copy.extent, 0, array));
  if (!copy.extent.height) copy.extent.height = 1;
  if (!copy.extent.depth) copy.extent.depth = 1;
  static union { float real; unsigned bits; } texels[8 * 8 * 12];
  for (unsigned i = 0; i < 8 * 8 * 12; i++)
    if (format.f == cudaChannelFormatKindFloat) texels[i].real = first + i * i % 101;
    else texels[i].bits = i * 2654435761u;
  copy.srcPtr = make_cudaPitchedPtr(texels, copy.extent.width * 4, copy.extent.width, copy.extent.height);
  copy.dstArray = array, copy.kind = cudaMemcpyHostToDevice;
  MUST(cudaMemcpy3D(&copy));
}

static cudaArray *array_for(const textureReference &reference, int height, int depth, unsigned flags = 0) {
  cudaArray *array;
  MUST(cudaMalloc3DArray(&array, &reference.channelDesc, make_cudaExtent(8, height, depth), flags));
  fill(array, 1);
  return array;
}

static cudaMipmappedArray_t mipmap(int height, int depth) {
  cudaMipmappedArray_t made;
  MUST(cudaMallocMipmappedArray(&made, &levels.channelDesc, make_cudaExtent(8, height, depth), 3));
  for (int level = 0; level < 3; level++) {
    cudaArray_t array;
    MUST(cudaGetMipmappedArrayLevel(&array, made, level));
    fill(array, 1000 * level);
  }
  return made;
}

// Prints one line for each filter and address mode. `bind` runs after the fields are set, or is empty.
#define MODES(name, when, filters, bind)                                                               \
  for (int mode = 0; mode < 8 * filters; mode++) {                                                     \
    char label[99];                                                                                    \
    name.normalized = mode / 4 % 2, name.filterMode = cudaTextureFilterMode(mode / 8);                 \
    for (int axis = 0; axis < 3; axis++) name.addressMode[axis] = cudaTextureAddressMode((mode + axis) % 4); \
    bind;                                                                                              \
    sprintf(label, #name ", set %s binding, filter %d, normalized %d, address %d", when, mode / 8, mode / 4 % 2, mode % 4); \
    READ(label, name, name.normalized ? 0.125f : 1);                                                   \
  }
#define READ(label, name, scale) read_##name<<<1, 64>>>(out, scale), show_results(label, out, 64)
#define TRY(name, filters, ...)                                             \
  do {                                                                      \
    cudaArray *array = array_for(name, __VA_ARGS__);                        \
    MUST(cudaBindTextureToArray(name, array));                              \
    READ(#name ", as declared", name, 1);                                   \
    MODES(name, "before", filters, MUST(cudaBindTextureToArray(name, array))) \
    MODES(name, "after", filters, )                                         \
    MUST(cudaUnbindTexture(name));                                          \
    MUST(cudaFreeArray(array));                                             \
  } while (0)

int main() {
  out = ramp<float>(64);
  TRY(line, 2, 0, 0);
  TRY(plane, 2, 8, 0);
  TRY(volume, 2, 8, 8);
  TRY(lines, 2, 0, 3, cudaArrayLayered);
  TRY(planes, 2, 8, 3, cudaArrayLayered);
  TRY(cube, 2, 8, 6, cudaArrayCubemap);
  TRY(cubes, 2, 8, 12, cudaArrayCubemap | cudaArrayLayered);
  TRY(gathered, 1, 8, 0, cudaArrayTextureGather);
  TRY(picture, 2, 8, 0);
  TRY(labels, 1, 8, 8);

  cudaArray *array = array_for(picture, 8, 0);
  picture.sRGB = 1;
  MUST(cudaBindTextureToArray(&picture, array, &picture.channelDesc));
  READ("sRGB, by the C form", picture, 0.125f);

  array = array_for(plane, 8, 0);
  MUST(cudaBindTextureToArray(plane, array, plane.channelDesc));
  fill(array, 500);
  READ("an array that was filled after binding", plane, 0.125f);
  MUST(cudaBindTexture2D(0, plane, ramp<float>(1024, 0, 1), 8, 8, 512));
  READ("from an array to pitched memory", plane, 0.125f);
  MUST(cudaBindTextureToArray(plane, array));
  READ("and back to the array", plane, 0.125f);

  cudaMipmappedArray_t square = mipmap(8, 0);
  levels.normalized = sloped.normalized = line_levels.normalized = volume_levels.normalized = 1;
  MUST(cudaBindTextureToMipmappedArray(levels, square));
  READ("levels, as declared", levels, 0.125f);
  levels.maxMipmapLevelClamp = sloped.maxMipmapLevelClamp = 2;
  line_levels.maxMipmapLevelClamp = volume_levels.maxMipmapLevelClamp = 2;
  MUST(cudaBindTextureToMipmappedArray(levels, square, levels.channelDesc));
  READ("levels, all three", levels, 0.125f);
  levels.mipmapFilterMode = levels.filterMode = cudaFilterModeLinear;
  READ("levels, filtered after binding", levels, 0.125f);
  levels.minMipmapLevelClamp = 0.5f, levels.mipmapLevelBias = 0.25f;
  READ("levels, clamped after binding", levels, 0.125f);
  MUST(cudaBindTextureToMipmappedArray(&sloped, square, &sloped.channelDesc));
  READ("gradients", sloped, 0.125f);
  sloped.maxAnisotropy = 4, sloped.mipmapLevelBias = 0.5f, sloped.filterMode = sloped.mipmapFilterMode = cudaFilterModeLinear;
  READ("gradients, anisotropic", sloped, 0.125f);
  MUST(cudaBindTextureToMipmappedArray(line_levels, mipmap(0, 0)));
  READ("levels of a line", line_levels, 0.125f);
  MUST(cudaBindTextureToMipmappedArray(volume_levels, mipmap(8, 8)));
  READ("levels of a volume", volume_levels, 0.125f);
}
