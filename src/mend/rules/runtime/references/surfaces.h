/* The template `surface`, its binding function for C++, and its accesses. See references.h. */

template <class T, int kind = cudaSurfaceType1D>
struct __attribute__((device_builtin_surface_type)) surface : surfaceReference {
    __host__ surface(cudaChannelFormatDesc format = cudaCreateChannelDesc<T>()) {
        channelDesc = format;
    }
};

template <class T, int kind>
static inline cudaError_t cudaBindSurfaceToArray(
    const surface<T, kind> &variable, cudaArray_const_t array, const cudaChannelFormatDesc &format) {
    return cudaBindSurfaceToArray(&variable, array, &format);
}
template <class T, int kind>
static inline cudaError_t cudaBindSurfaceToArray(
    const surface<T, kind> &variable, cudaArray_const_t array) {
    cudaChannelFormatDesc format;
    CUDALD_TRY(cudaGetChannelDesc(&format, array));
    return cudaBindSurfaceToArray(&variable, array, &format);
}

/* A surface reference could read and write a value of any type, but a surface object takes only some
   types. */
template <size_t size> struct cudald_bits {};
template <> struct cudald_bits<1> { typedef unsigned char type; };
template <> struct cudald_bits<2> { typedef unsigned short type; };
template <> struct cudald_bits<4> { typedef unsigned type; };
template <> struct cudald_bits<8> { typedef uint2 type; };
template <> struct cudald_bits<16> { typedef uint4 type; };

#define CUDALD_PLACE(kind, parameters) \
    surface<void, cudaSurfaceType##kind> variable, CUDALD_LIST parameters, \
        cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap

#define CUDALD_ACCESSES(kind, parameters, ...) \
    template <class T> \
    static __device__ __forceinline__ void surf##kind##read( \
        T *value, CUDALD_PLACE(kind, parameters)) { \
        typename cudald_bits<sizeof(T)>::type bits; \
        __nv_tex_surf_handler("__isurf" #kind "read", &bits, variable, __VA_ARGS__, mode); \
        memcpy(value, &bits, sizeof bits); \
    } \
    template <class T> \
    static __device__ __forceinline__ T surf##kind##read(CUDALD_PLACE(kind, parameters)) { \
        T value; \
        surf##kind##read(&value, variable, __VA_ARGS__, mode); \
        return value; \
    } \
    template <class T> \
    static __device__ __forceinline__ void surf##kind##write( \
        T value, CUDALD_PLACE(kind, parameters)) { \
        typename cudald_bits<sizeof(T)>::type bits; \
        memcpy(&bits, &value, sizeof bits); \
        __nv_tex_surf_handler("__isurf" #kind "write_v2", &bits, variable, __VA_ARGS__, mode); \
    }

CUDALD_ACCESSES(1D, (int x), x)
CUDALD_ACCESSES(2D, (int x, int y), x, y)
CUDALD_ACCESSES(3D, (int x, int y, int z), x, y, z)
CUDALD_ACCESSES(1DLayered, (int x, int layer), x, layer)
CUDALD_ACCESSES(2DLayered, (int x, int y, int layer), x, y, layer)
CUDALD_ACCESSES(Cubemap, (int x, int y, int face), x, y, face)
CUDALD_ACCESSES(CubemapLayered, (int x, int y, int face), x, y, face)
