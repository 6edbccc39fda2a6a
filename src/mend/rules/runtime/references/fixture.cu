/* As: cu
   Mended: texture references, surface references
   With: -O2 -Wall -Werror -Werror all-warnings
   Toolkits: each */
#include <string.h>
#include "check.h"
#include "fixture.h"

texture<int> numbers, others;
texture<float, 2> image;
texture<float, 1> line(1, cudaFilterModeLinear, cudaAddressModeMirror);
Traits<short>::Volume volume;
namespace { texture<float, cudaTextureType2DLayered> layers; }
texture<float, cudaTextureTypeCubemap> cube;
texture<float, 2> mipmap;
texture<float4> unused;
surface<void, 2> canvas;
surface<void, cudaSurfaceType3D> block;

struct Material { int texture, surface; };

template <class T> __device__ T by_value(texture<T> texture, int at) { return tex1Dfetch(texture, at); }
__device__ float second_texel(const texture<float, 2> from) { return tex2D(from, 1, 0); }

static cudaArray *array_of(const void *texels, cudaChannelFormatDesc format, int width, int height,
                           int depth, int flags = 0) {
    cudaArray *array = 0;
    cudaMemcpy3DParms copy = {};
    OK(cudaMalloc3DArray(&array, &format, make_cudaExtent(width, height, depth), flags));
    copy.extent = make_cudaExtent(width, height ? height : 1, depth ? depth : 1);
    copy.srcPtr = make_cudaPitchedPtr((void *)texels, width * format.x / 8, width, copy.extent.height);
    copy.dstArray = array;
    copy.kind = cudaMemcpyHostToDevice;
    OK(cudaMemcpy3D(&copy));
    return array;
}

static int *on_device(const void *bytes, size_t size) {
    int *copy = 0;
    OK(cudaMalloc(&copy, size));
    OK(cudaMemcpy(copy, bytes, size, cudaMemcpyHostToDevice));
    return copy;
}

static const float square[] = {10, 20, 30, 40, 50, 60, 70, 80};
static const cudaChannelFormatDesc floats = cudaCreateChannelDesc<float>();

__global__ void fetch() {
    got[0] = by_value(numbers, 1);
    got[1] = tex1Dfetch(others, 3);
    got[2] = tex1Dfetch(scene::colours, 0).y;
    got[3] = tex1Dfetch(numbers, 4);
    got[4] = tex1Dfetch(numbers, 1 << 20);
}

static void linear_memory() {
    int list[] = {1, 2, 3, 4, 5, 6}, *memory = on_device(list, sizeof list);
    uchar4 colour = {0, 51, 0, 255};
    size_t offset = 99;
    const textureReference *found = 0;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    OK(cudaBindTexture(&offset, numbers, memory, 4 * sizeof(int)));
    CHECK(offset == 0);
    OK(cudaGetTextureReference(&found, &others));
    CHECK(cudaBindTexture(0, found, memory + 2, &format, 8) == cudaErrorInvalidValue);
    cudaGetLastError();
    OK(cudaBindTexture(&offset, found, memory + 2, &format, 8));
    CHECK(offset == 8);
    OK(cudaGetTextureAlignmentOffset(&(offset = 0), others));
    CHECK(offset == 8);
    OK(cudaBindTexture(0, scene::colours, on_device(&colour, sizeof colour)));
    OK(cudaBindTexture(0, unused, memory, 16));
    RUN(fetch, 1);
    CHECK(got[0] == 2 && got[1] == 4);
    NEAR(got[2], 0.2);
    CHECK(got[3] == 0);
    OK(cudaBindTexture(0, numbers, memory));
    RUN(fetch, 1);
    CHECK(got[3] == 5 && got[4] == 0);
    OK(cudaUnbindTexture(&others));
    OK(cudaUnbindTexture(others));
    CHECK(cudaGetTextureAlignmentOffset(&offset, others) == cudaErrorInvalidTextureBinding);
    cudaGetLastError();
}

__global__ void sample() {
    got[0] = tex2D(image, 1, 1);
    got[1] = tex2D(image, 2.75f, 0.25f);
    got[2] = second_texel(image);
    got[3] = tex2D(image, -0.25f, 0.25f);
}

__global__ void nothing() {}

static void planes() {
    CHECK(image.addressMode[1] == cudaAddressModeClamp && image.channelDesc.x == 32);
    OK(cudaBindTextureToArray(image, array_of(square, floats, 2, 2, 0)));
    RUN(sample, 1);
    CHECK(got[0] == 40 && got[1] == 20 && got[2] == 20);
    // Fields count as they are at the launch.
    image.filterMode = cudaFilterModeLinear;
    RUN(sample, 1);
    NEAR(got[0], 25);
    image.normalized = true;
    image.addressMode[0] = cudaAddressModeWrap;
    OK(cudaLaunchKernel((void *)sample, 1, 1, 0, 0, 0));
    OK(cudaDeviceSynchronize());
    NEAR(got[3], 20);
    image.addressMode[0] = cudaAddressModeBorder;
    RUN(sample, 1);
    NEAR(got[3], 0);

    float *pitched;
    size_t pitch;
    OK(cudaMallocPitch(&pitched, &pitch, 16, 2));
    OK(cudaMemcpy2D(pitched, pitch, square, 16, 16, 2, cudaMemcpyHostToDevice));
    image.normalized = false;
    image.filterMode = cudaFilterModePoint;
    OK(cudaBindTexture2D(0, image, pitched, 4, 2, pitch));
    RUN(sample, 1);
    CHECK(got[0] == 60 && got[1] == 30);
    size_t offset = 0;
    OK(cudaBindTexture2D(&offset, &image, pitched + 1, &floats, 2, 2, pitch));
    RUN(sample, 1);
    // The width counts from the aligned address, so the third column is the border.
    CHECK(offset == 4 && got[0] == 60 && got[1] == 0);
    OK(cudaBindTexture2D(0, image, pitched, 3, 1, 12));
    RUN(sample, 1);
    CHECK(got[0] == 20 && got[1] == 30);

    // A texture whose array is gone does not disturb other kernels.
    cudaArray *array = array_of(square, floats, 2, 2, 0);
    OK(cudaBindTextureToArray(image, array));
    RUN(sample, 1);
    OK(cudaFreeArray(array));
    image.addressMode[0] = cudaAddressModeClamp;
    RUN(nothing, 1);
    OK(cudaGetLastError());
}

__global__ void sample_others() {
    got[0] = tex1D(line, 1.5f);
    got[1] = tex1D(line, 1.125f);
    got[2] = tex3D(volume, 1, 0, 1);
    got[3] = tex2DLayered(layers, 0, 1, 1);
    got[4] = texCubemap(cube, 0, -1, 0);
    got[5] = tex2DLod(mipmap, 0.25f, 0.25f, 1);
    float4 four = tex2Dgather(image, 1, 1);
    got[6] = four.x + four.y + four.z + four.w;
}

static void other_shapes() {
    short shorts[] = {1, 2, 3, 4, 5, -6, 7, 8};
    cudaMipmappedArray_t pyramid;
    cudaArray_t top;
    OK(cudaBindTextureToArray(line, array_of(square, floats, 4, 0, 0), floats));
    OK(cudaBindTextureToArray(volume, array_of(shorts, cudaCreateChannelDesc<short>(), 2, 2, 2)));
    OK(cudaBindTextureToArray(&layers, array_of(square, floats, 2, 2, 2, cudaArrayLayered), &floats));
    OK(cudaBindTextureToArray(cube, array_of(square, floats, 1, 1, 6, cudaArrayCubemap)));
    OK(cudaBindTextureToArray(image, array_of(square, floats, 2, 2, 0, cudaArrayTextureGather)));
    OK(cudaMallocMipmappedArray(&pyramid, &floats, make_cudaExtent(2, 2, 0), 2));
    OK(cudaGetMipmappedArrayLevel(&top, pyramid, 1));
    OK(cudaMemcpy2DToArray(top, 0, 0, square + 7, 4, 4, 1, cudaMemcpyHostToDevice));
    mipmap.normalized = 1;
    mipmap.maxMipmapLevelClamp = 1;
    OK(cudaBindTextureToMipmappedArray(mipmap, pyramid));
    RUN(sample_others, 1);
    NEAR(got[0], 25);
    NEAR(got[1], 40);
    CHECK(got[2] == -6 && got[3] == 70 && got[4] == 40);
    CHECK(got[5] == 80 && got[6] == 100);
}

__global__ void paint() {
    float value;
    surf2Dread(&value, canvas, 4, 0);
    surf2Dwrite(value + 1, canvas, 0, 1);
    got[0] = surf2Dread<float>(canvas, 64, 0, cudaBoundaryModeZero);
    got[1] = surf3Dread<float>(block, 4, 1, 1);
}

static void surfaces() {
    float painted[4];
    cudaArray *array = array_of(square, floats, 2, 2, 0, cudaArraySurfaceLoadStore);
    OK(cudaBindSurfaceToArray(canvas, array));
    OK(cudaBindSurfaceToArray(&block, array_of(square, floats, 2, 2, 2, cudaArraySurfaceLoadStore), &floats));
    RUN(paint, 1);
    OK(cudaMemcpy2DFromArray(painted, 8, array, 0, 0, 8, 2, cudaMemcpyDeviceToHost));
    CHECK(painted[2] == 21 && got[0] == 0 && got[1] == 80);
}

__global__ void read_late(int cell) {
    for (long long start = clock64(); clock64() - start < 2000000;) {}
    got[cell] = tex1Dfetch(numbers, 0);
}

static void binding_again() {
    int values[] = {7, 8}, *memory[] = {on_device(values, 4), on_device(values + 1, 4)};
    cudaStream_t stream;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (int i = 0; i < 2; i++) {
        OK(cudaBindTexture(0, numbers, memory[i], 4));
        read_late<<<1, 1, 0, stream>>>(i);
    }
    OK(cudaDeviceSynchronize());
    CHECK(got[0] == 7 && got[1] == 8);
}

COMPUTE {
    START();
    Material texture = {1, 2};
    CHECK(texture.texture < texture.surface);
    linear_memory();
    planes();
    other_shapes();
    surfaces();
    binding_again();
    OK(cudaGetLastError());
    return VERDICT();
}
