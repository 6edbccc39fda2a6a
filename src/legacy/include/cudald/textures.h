/* The template `texture`, its binding functions for C++, and its fetches. See references.h. */

template <class T, int kind = cudaTextureType1D, cudaTextureReadMode mode = cudaReadModeElementType>
struct texture : textureReference {};

#define CUDALD_FOR_TEXTURE template <class T, int kind, cudaTextureReadMode mode> static inline

CUDALD_FOR_TEXTURE void cudald_construct(
    cudald_reference &reference, texture<T, kind, mode> &variable, int normalized = 0,
    cudaTextureFilterMode filter = cudaFilterModePoint,
    cudaTextureAddressMode addressing = cudaAddressModeClamp,
    cudaChannelFormatDesc format = cudaCreateChannelDesc<T>()) {
    reference.read_mode = mode;
    variable.normalized = normalized;
    variable.filterMode = filter;
    for (int axis = 0; axis < 3; axis++) variable.addressMode[axis] = addressing;
    variable.channelDesc = format;
}

CUDALD_FOR_TEXTURE cudaError_t cudaBindTexture(
    size_t *offset, const texture<T, kind, mode> &variable, const void *start,
    const cudaChannelFormatDesc &format, size_t size = UINT_MAX) {
    return cudaBindTexture(offset, &variable, start, &format, size);
}
CUDALD_FOR_TEXTURE cudaError_t cudaBindTexture(
    size_t *offset, const texture<T, kind, mode> &variable, const void *start,
    size_t size = UINT_MAX) {
    return cudaBindTexture(offset, &variable, start, &variable.channelDesc, size);
}
CUDALD_FOR_TEXTURE cudaError_t cudaBindTexture2D(
    size_t *offset, const texture<T, kind, mode> &variable, const void *start,
    const cudaChannelFormatDesc &format, size_t width, size_t height, size_t pitch) {
    return cudaBindTexture2D(offset, &variable, start, &format, width, height, pitch);
}
CUDALD_FOR_TEXTURE cudaError_t cudaBindTexture2D(
    size_t *offset, const texture<T, kind, mode> &variable, const void *start, size_t width,
    size_t height, size_t pitch) {
    return cudaBindTexture2D(offset, &variable, start, &variable.channelDesc, width, height, pitch);
}
CUDALD_FOR_TEXTURE cudaError_t cudaBindTextureToArray(
    const texture<T, kind, mode> &variable, cudaArray_const_t array,
    const cudaChannelFormatDesc &format = cudaChannelFormatDesc()) {
    return cudaBindTextureToArray(&variable, array, &format);
}
CUDALD_FOR_TEXTURE cudaError_t cudaBindTextureToMipmappedArray(
    const texture<T, kind, mode> &variable, cudaMipmappedArray_const_t array,
    const cudaChannelFormatDesc &format = cudaChannelFormatDesc()) {
    return cudaBindTextureToMipmappedArray(&variable, array, &format);
}
CUDALD_FOR_TEXTURE cudaError_t cudaUnbindTexture(const texture<T, kind, mode> &variable) {
    return cudaUnbindTexture(&variable);
}
CUDALD_FOR_TEXTURE cudaError_t cudaGetTextureAlignmentOffset(
    size_t *offset, const texture<T, kind, mode> &variable) {
    return cudaGetTextureAlignmentOffset(offset, &variable);
}

/* The host function that nvcc makes for each kernel of this source calls the runtime's function of
   this name, whose last parameter is a void *. This overload fits better, so it sees each <<<>>>,
   from whichever file. cudald itself puts cudald_before_launch before a cudaLaunchKernel. */
extern "C" cudaError_t __cudaPopCallConfiguration(dim3 *, dim3 *, size_t *, void *);
CUDALD_FUNCTION cudaError_t __cudaPopCallConfiguration(
    dim3 *grid, dim3 *block, size_t *shared, cudaStream_t *stream) {
    cudald_before_launch();
    return __cudaPopCallConfiguration(grid, block, shared, (void *)stream);
}

/* What a fetch returns, and what a gather of four texels does. */
template <class T, cudaTextureReadMode> struct cudald_texel {};
template <class T> struct cudald_texel<T, cudaReadModeElementType> { typedef T type; };
template <class T, cudaTextureReadMode> struct cudald_gathered { typedef float4 type; };

#define CUDALD_NORMALIZED(Stored, Read) \
    template <> struct cudald_texel<Stored, cudaReadModeNormalizedFloat> { typedef Read type; };
#define CUDALD_GATHERED(Stored, Read) \
    template <> struct cudald_gathered<Stored, cudaReadModeElementType> { typedef Read type; };
#define CUDALD_INTEGER(Scalar, Vector) \
    CUDALD_GATHERED(Scalar, Vector##4) \
    CUDALD_GATHERED(Vector##1, Vector##4) \
    CUDALD_GATHERED(Vector##2, Vector##4) \
    CUDALD_GATHERED(Vector##3, Vector##4) \
    CUDALD_GATHERED(Vector##4, Vector##4)
#define CUDALD_SMALL_INTEGER(Scalar, Vector) \
    CUDALD_INTEGER(Scalar, Vector) \
    CUDALD_NORMALIZED(Scalar, float) \
    CUDALD_NORMALIZED(Vector##1, float1) \
    CUDALD_NORMALIZED(Vector##2, float2) \
    CUDALD_NORMALIZED(Vector##4, float4)

CUDALD_GATHERED(char, char4)
CUDALD_NORMALIZED(char, float)
CUDALD_SMALL_INTEGER(signed char, char)
CUDALD_SMALL_INTEGER(unsigned char, uchar)
CUDALD_SMALL_INTEGER(short, short)
CUDALD_SMALL_INTEGER(unsigned short, ushort)
CUDALD_INTEGER(int, int)
CUDALD_INTEGER(unsigned, uint)

#define CUDALD_FETCH(name, kind, parameters, ...) \
    template <class T, cudaTextureReadMode mode> \
    static __device__ __forceinline__ typename cudald_texel<T, mode>::type name( \
        const texture<T, cudaTextureType##kind, mode> &variable, CUDALD_LIST parameters) { \
        return name<typename cudald_texel<T, mode>::type>(variable.cudald_object, __VA_ARGS__); \
    }

/* Each kind is fetched plainly, at a level of detail, or by gradients. */
#define CUDALD_FETCHES(kind, Gradient, parameters, ...) \
    CUDALD_FETCH(tex##kind, kind, parameters, __VA_ARGS__) \
    CUDALD_FETCH(tex##kind##Lod, kind, (CUDALD_LIST parameters, float level), __VA_ARGS__, level) \
    CUDALD_FETCH(tex##kind##Grad, kind, (CUDALD_LIST parameters, Gradient dx, Gradient dy), \
                 __VA_ARGS__, dx, dy)

CUDALD_FETCH(tex1Dfetch, 1D, (int x), x)
CUDALD_FETCHES(1D, float, (float x), x)
CUDALD_FETCHES(2D, float2, (float x, float y), x, y)
CUDALD_FETCHES(3D, float4, (float x, float y, float z), x, y, z)
CUDALD_FETCHES(1DLayered, float, (float x, int layer), x, layer)
CUDALD_FETCHES(2DLayered, float2, (float x, float y, int layer), x, y, layer)
CUDALD_FETCHES(Cubemap, float4, (float x, float y, float z), x, y, z)
CUDALD_FETCHES(CubemapLayered, float4, (float x, float y, float z, int layer), x, y, z, layer)

template <class T, cudaTextureReadMode mode>
static __device__ __forceinline__ typename cudald_gathered<T, mode>::type tex2Dgather(
    const texture<T, cudaTextureType2D, mode> &variable, float x, float y, int component = 0) {
    typedef typename cudald_gathered<T, mode>::type Four;
    return tex2Dgather<Four>(variable.cudald_object, x, y, component);
}
