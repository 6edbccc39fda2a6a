/* The template `texture`, its binding functions for C++, and its fetches. See references.h. */

template <class T, int kind = cudaTextureType1D, cudaTextureReadMode mode = cudaReadModeElementType>
struct __attribute__((device_builtin_texture_type)) texture : textureReference {
    __host__ texture(int is_normalized = 0, cudaTextureFilterMode filter = cudaFilterModePoint,
                     cudaTextureAddressMode addressing = cudaAddressModeClamp,
                     cudaChannelFormatDesc format = cudaCreateChannelDesc<T>())
        : textureReference() {
        normalized = is_normalized;
        filterMode = filter;
        addressMode[0] = addressMode[1] = addressMode[2] = addressing;
        channelDesc = format;
    }
};

#define CUDALD_FOR_TEXTURE template <class T, int kind, cudaTextureReadMode mode> static inline

CUDALD_FOR_TEXTURE cudaError_t cudaBindTexture(
    size_t *offset, const texture<T, kind, mode> &variable, const void *start,
    const cudaChannelFormatDesc &format, size_t size = ~0u) {
    return cudaBindTexture(offset, &variable, start, &format, size);
}
CUDALD_FOR_TEXTURE cudaError_t cudaBindTexture(
    size_t *offset, const texture<T, kind, mode> &variable, const void *start,
    size_t size = ~0u) {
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
    const cudaChannelFormatDesc &format) {
    return cudaBindTextureToArray(&variable, array, &format);
}
CUDALD_FOR_TEXTURE cudaError_t cudaBindTextureToArray(
    const texture<T, kind, mode> &variable, cudaArray_const_t array) {
    cudaChannelFormatDesc format;
    CUDALD_TRY(cudaGetChannelDesc(&format, array));
    return cudaBindTextureToArray(&variable, array, &format);
}
CUDALD_FOR_TEXTURE cudaError_t cudaBindTextureToMipmappedArray(
    const texture<T, kind, mode> &variable, cudaMipmappedArray_const_t array,
    const cudaChannelFormatDesc &format) {
    return cudaBindTextureToMipmappedArray(&variable, array, &format);
}
CUDALD_FOR_TEXTURE cudaError_t cudaBindTextureToMipmappedArray(
    const texture<T, kind, mode> &variable, cudaMipmappedArray_const_t array) {
    cudaArray_t level;
    cudaChannelFormatDesc format;
    CUDALD_TRY(cudaGetMipmappedArrayLevel(&level, array, 0));
    CUDALD_TRY(cudaGetChannelDesc(&format, level));
    return cudaBindTextureToMipmappedArray(&variable, array, &format);
}
CUDALD_FOR_TEXTURE cudaError_t cudaUnbindTexture(const texture<T, kind, mode> &variable) {
    return cudaUnbindTexture(&variable);
}
CUDALD_FOR_TEXTURE cudaError_t cudaGetTextureAlignmentOffset(
    size_t *offset, const texture<T, kind, mode> &variable) {
    return cudaGetTextureAlignmentOffset(offset, &variable);
}

/* The result types of a fetch, and of a gather of four texels. */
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

/* The compiler's own fetches from texture objects also take a reference. */
#define CUDALD_FETCH(name, builtin, kind, Result, parameters, ...) \
    template <class T, cudaTextureReadMode mode> \
    static __device__ __forceinline__ typename Result<T, mode>::type name( \
        texture<T, cudaTextureType##kind, mode> variable, CUDALD_LIST parameters) { \
        typename Result<T, mode>::type texel; \
        __nv_tex_surf_handler("__i" #builtin, &texel, variable, __VA_ARGS__); \
        return texel; \
    }

/* Each kind of texture has three fetches: a plain one, one at a level of detail, and one by
   gradients. */
#define CUDALD_FETCHES(kind, Gradient, version, passed, parameters, ...) \
    CUDALD_FETCH(tex##kind, tex##kind, kind, cudald_texel, parameters, __VA_ARGS__) \
    CUDALD_FETCH(tex##kind##Lod, tex##kind##Lod, kind, cudald_texel, \
                 (CUDALD_LIST parameters, float level), __VA_ARGS__, level) \
    CUDALD_FETCH(tex##kind##Grad, tex##kind##version, kind, cudald_texel, \
                 (CUDALD_LIST parameters, Gradient dx, Gradient dy), __VA_ARGS__, passed dx, passed dy)

CUDALD_FETCH(tex1Dfetch, tex1Dfetch, 1D, cudald_texel, (int x), x)
CUDALD_FETCH(tex2Dgather, tex2Dgather, 2D, cudald_gathered, (float x, float y, int component = 0),
             x, y, component)
CUDALD_FETCHES(1D, float, Grad, +, (float x), x)
CUDALD_FETCHES(2D, float2, Grad_v2, &, (float x, float y), x, y)
CUDALD_FETCHES(3D, float4, Grad_v2, &, (float x, float y, float z), x, y, z)
CUDALD_FETCHES(1DLayered, float, Grad, +, (float x, int layer), x, layer)
CUDALD_FETCHES(2DLayered, float2, Grad_v2, &, (float x, float y, int layer), x, y, layer)
CUDALD_FETCHES(Cubemap, float4, Grad_v2, &, (float x, float y, float z), x, y, z)
CUDALD_FETCHES(CubemapLayered, float4, Grad_v2, &, (float x, float y, float z, int layer),
               x, y, z, layer)
