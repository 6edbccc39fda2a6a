/* Texture and surface references, which CUDA 12 removed: the part that the host uses.

   cudald makes each reference a __device__ variable that holds a texture or surface object. Host
   code sets the fields of the variable's host copy, as it always did. Binding creates the object
   and stores it on the device, so each device has its own, and a reset forgets it. */

/* The toolkit may still ship these, and they no longer compile. */
#define __CUDA_TEXTURE_TYPES_H__
#define __CUDA_SURFACE_TYPES_H__
#define __TEXTURE_FETCH_FUNCTIONS_H__
#define __SURFACE_FUNCTIONS_H__

struct textureReference {
    unsigned long long cudald_object;
    int normalized;
    enum cudaTextureFilterMode filterMode;
    enum cudaTextureAddressMode addressMode[3];
    struct cudaChannelFormatDesc channelDesc;
    int sRGB;
    unsigned maxAnisotropy;
    enum cudaTextureFilterMode mipmapFilterMode;
    float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
    int disableTrilinearOptimization;
};

struct surfaceReference {
    unsigned long long cudald_object;
    struct cudaChannelFormatDesc channelDesc;
};

enum { CUDALD_MAX_DEVICES = 64 };

struct cudald_binding {
    int is_bound;
    size_t offset;
    /* The fields as they were when the object was made. */
    struct textureReference settings;
};

/* What the host knows of one reference. */
struct cudald_reference {
    struct cudald_reference *next;
    const void *variable;
    const char *name;
    int is_surface;
    enum cudaTextureReadMode read_mode;
    struct cudald_binding bindings[CUDALD_MAX_DEVICES];
};

/* One list for each program or shared library, since each may have a runtime of its own. */
__attribute__((weak, visibility("hidden"))) struct cudald_reference *cudald_references;

#define CUDALD_TRY(call) \
    do { \
        cudaError_t cudald_error = (call); \
        if (cudald_error != cudaSuccess) return cudald_error; \
    } while (0)

CUDALD_FUNCTION struct cudald_reference *cudald_reference_at(const void *variable) {
    struct cudald_reference *reference = cudald_references;
    while (reference && reference->variable != variable) reference = reference->next;
    return reference;
}

/* CUDA 4 also took the name as a string. */
CUDALD_FUNCTION const void *cudald_reference_called(const void *symbol, int is_surface) {
    struct cudald_reference *reference = cudald_reference_at(symbol);
    if (reference) return reference->is_surface == is_surface ? symbol : 0;
    for (reference = cudald_references; reference && symbol; reference = reference->next) {
        if (reference->is_surface == is_surface &&
            __builtin_strcmp(reference->name, (const char *)symbol) == 0)
            return reference->variable;
    }
    return 0;
}

/* The binding on the current device. */
CUDALD_FUNCTION cudaError_t cudald_binding_of(
    const struct textureReference *variable, struct cudald_binding **binding) {
    struct cudald_reference *reference = cudald_reference_at(variable);
    int device = 0;
    if (!reference) return cudaErrorInvalidTexture;
    CUDALD_TRY(cudaGetDevice(&device));
    if (device >= CUDALD_MAX_DEVICES) return cudaErrorInvalidDevice;
    *binding = &reference->bindings[device];
    return cudaSuccess;
}

CUDALD_FUNCTION cudaError_t cudald_object_in(const void *variable, unsigned long long *object) {
    return cudaMemcpyFromSymbol(object, variable, sizeof *object, 0, cudaMemcpyDeviceToHost);
}

/* Stores an object in the variable, and gives back the one that was there. A launch keeps the
   binding of its own moment, so those in any stream end first, and later ones see the store. */
CUDALD_FUNCTION cudaError_t cudald_exchange(const void *variable, unsigned long long *object) {
    unsigned long long previous = 0;
    CUDALD_TRY(cudaDeviceSynchronize());
    CUDALD_TRY(cudald_object_in(variable, &previous));
    CUDALD_TRY(cudaMemcpyToSymbol(variable, object, sizeof *object, 0, cudaMemcpyHostToDevice));
    *object = previous;
    return cudaDeviceSynchronize();
}

CUDALD_FUNCTION cudaError_t cudald_store_texture(const void *variable, cudaTextureObject_t object) {
    cudaError_t error = cudald_exchange(variable, &object);
    if (object) cudaDestroyTextureObject(object);
    return error;
}

CUDALD_FUNCTION struct cudaTextureDesc cudald_sampling(
    const struct textureReference *variable, enum cudaResourceType memory) {
    struct cudaTextureDesc sampling;
    int axis;
    __builtin_memset(&sampling, 0, sizeof sampling);
    sampling.readMode = cudald_reference_at(variable)->read_mode;
    sampling.sRGB = variable->sRGB;
    /* Linear memory is only ever fetched by index. */
    if (memory == cudaResourceTypeLinear) return sampling;
    for (axis = 0; axis < 3; axis++) sampling.addressMode[axis] = variable->addressMode[axis];
    sampling.filterMode = variable->filterMode;
    sampling.normalizedCoords = variable->normalized != 0;
    sampling.maxAnisotropy = variable->maxAnisotropy;
    sampling.mipmapFilterMode = variable->mipmapFilterMode;
    sampling.mipmapLevelBias = variable->mipmapLevelBias;
    sampling.minMipmapLevelClamp = variable->minMipmapLevelClamp;
    sampling.maxMipmapLevelClamp = variable->maxMipmapLevelClamp;
    sampling.disableTrilinearOptimization = variable->disableTrilinearOptimization;
    return sampling;
}

CUDALD_FUNCTION cudaError_t cudald_bind(
    const struct textureReference *variable, const struct cudaResourceDesc *memory, size_t offset) {
    struct cudald_binding *binding;
    struct cudaTextureDesc sampling;
    cudaTextureObject_t object = 0;
    CUDALD_TRY(cudald_binding_of(variable, &binding));
    sampling = cudald_sampling(variable, memory->resType);
    CUDALD_TRY(cudaCreateTextureObject(&object, memory, &sampling, 0));
    CUDALD_TRY(cudald_store_texture(variable, object));
    binding->is_bound = 1;
    binding->offset = offset;
    __builtin_memcpy(&binding->settings, variable, sizeof *variable);
    return cudaSuccess;
}

/* The runtime read a bound texture's fields at each launch, so they may change after binding. */
CUDALD_FUNCTION cudaError_t cudald_apply_settings(const struct textureReference *variable) {
    struct cudald_binding *binding;
    struct cudaResourceDesc memory;
    cudaTextureObject_t object = 0;
    cudaError_t error, earlier;
    CUDALD_TRY(cudald_binding_of(variable, &binding));
    if (!binding->is_bound || __builtin_memcmp(&binding->settings, variable, sizeof *variable) == 0)
        return cudaSuccess;
    CUDALD_TRY(cudald_object_in(variable, &object));
    binding->is_bound = object != 0;
    if (!object) return cudaSuccess;
    earlier = cudaPeekAtLastError();
    error = cudaGetTextureObjectResourceDesc(&memory, object);
    if (error == cudaSuccess) error = cudald_bind(variable, &memory, binding->offset);
    if (error == cudaErrorInvalidValue || error == cudaErrorInvalidResourceHandle) {
        /* Its memory has been freed, which is no concern of this launch. */
        binding->is_bound = 0;
        if (earlier == cudaSuccess) cudaGetLastError();
    }
    return error;
}

CUDALD_FUNCTION void cudald_before_launch(void) {
    struct cudald_reference *reference;
    for (reference = cudald_references; reference; reference = reference->next) {
        /* An error stays for cudaGetLastError, where a launch's errors are found. */
        if (!reference->is_surface)
            cudald_apply_settings((const struct textureReference *)reference->variable);
    }
}

CUDALD_FUNCTION struct cudaResourceDesc cudald_memory(enum cudaResourceType type) {
    struct cudaResourceDesc memory;
    __builtin_memset(&memory, 0, sizeof memory);
    memory.resType = type;
    return memory;
}

/* A texture starts at an aligned address. The caller is told how far before its own that lies, and
   must ask unless it is 0. */
CUDALD_FUNCTION cudaError_t cudald_misalignment(const void *start, size_t *told, size_t *offset) {
    int device = 0, alignment = 1;
    CUDALD_TRY(cudaGetDevice(&device));
    CUDALD_TRY(cudaDeviceGetAttribute(&alignment, cudaDevAttrTextureAlignment, device));
    *offset = (size_t)start % (size_t)alignment;
    if (told) *told = *offset;
    return *offset && !told ? cudaErrorInvalidValue : cudaSuccess;
}

CUDALD_FUNCTION size_t cudald_texel_size(const struct cudaChannelFormatDesc *format) {
    return (size_t)(format->x + format->y + format->z + format->w) / 8;
}

/* A binding ends with its allocation, whatever size was asked for, and reads 0 beyond. */
CUDALD_FUNCTION size_t cudald_within_allocation(const void *start, size_t size) {
    int (*range_of)(size_t *, size_t *, size_t) = 0;
    size_t base = 0, length = 0;
#if CUDART_VERSION >= 12050
    cudaGetDriverEntryPointByVersion("cuMemGetAddressRange", (void **)&range_of, 12000, 0, 0);
#else
    cudaGetDriverEntryPoint("cuMemGetAddressRange", (void **)&range_of, 0, 0);
#endif
    if (!range_of || range_of(&base, &length, (size_t)start) != 0) return size;
    length -= (size_t)start - base;
    return size < length ? size : length;
}

CUDALD_FUNCTION cudaError_t cudaUnbindTexture(const struct textureReference *variable) {
    struct cudald_binding *binding;
    CUDALD_TRY(cudald_binding_of(variable, &binding));
    if (!binding->is_bound) return cudaSuccess;
    binding->is_bound = 0;
    return cudald_store_texture(variable, 0);
}

CUDALD_FUNCTION cudaError_t cudaBindTexture(
    size_t *told, const struct textureReference *variable, const void *start,
    const struct cudaChannelFormatDesc *format, size_t size CUDALD_DEFAULT(UINT_MAX)) {
    struct cudaResourceDesc memory = cudald_memory(cudaResourceTypeLinear);
    size_t offset, most = 0;
    int device = 0;
    if (!format) return cudaErrorInvalidChannelDescriptor;
    CUDALD_TRY(cudald_misalignment(start, told, &offset));
    CUDALD_TRY(cudaGetDevice(&device));
    CUDALD_TRY(cudaDeviceGetTexture1DLinearMaxWidth(&most, format, device));
    most *= cudald_texel_size(format);
    memory.res.linear.devPtr = (char *)start - offset;
    memory.res.linear.desc = *format;
    memory.res.linear.sizeInBytes = cudald_within_allocation(start, size) + offset;
    if (size == UINT_MAX && memory.res.linear.sizeInBytes > most)
        memory.res.linear.sizeInBytes = most;
    return cudald_bind(variable, &memory, offset);
}

CUDALD_FUNCTION cudaError_t cudaBindTexture2D(
    size_t *told, const struct textureReference *variable, const void *start,
    const struct cudaChannelFormatDesc *format, size_t width, size_t height, size_t pitch) {
    struct cudaResourceDesc memory = cudald_memory(cudaResourceTypePitch2D);
    size_t offset;
    if (!format) return cudaErrorInvalidChannelDescriptor;
    CUDALD_TRY(cudald_misalignment(start, told, &offset));
    memory.res.pitch2D.devPtr = (char *)start - offset;
    memory.res.pitch2D.desc = *format;
    memory.res.pitch2D.width = width;
    memory.res.pitch2D.height = height;
    /* A single row may have any pitch. */
    memory.res.pitch2D.pitchInBytes = height == 1 ? (pitch + 511) / 512 * 512 : pitch;
    return cudald_bind(variable, &memory, offset);
}

/* An array knows its format, so the functions that bind one need none. */
CUDALD_FUNCTION cudaError_t cudaBindTextureToArray(
    const struct textureReference *variable, cudaArray_const_t array,
    const struct cudaChannelFormatDesc *format __attribute__((unused))) {
    struct cudaResourceDesc memory = cudald_memory(cudaResourceTypeArray);
    memory.res.array.array = (cudaArray_t)array;
    return cudald_bind(variable, &memory, 0);
}

CUDALD_FUNCTION cudaError_t cudaBindTextureToMipmappedArray(
    const struct textureReference *variable, cudaMipmappedArray_const_t array,
    const struct cudaChannelFormatDesc *format __attribute__((unused))) {
    struct cudaResourceDesc memory = cudald_memory(cudaResourceTypeMipmappedArray);
    memory.res.mipmap.mipmap = (cudaMipmappedArray_t)array;
    return cudald_bind(variable, &memory, 0);
}

CUDALD_FUNCTION cudaError_t cudaBindSurfaceToArray(
    const struct surfaceReference *variable, cudaArray_const_t array,
    const struct cudaChannelFormatDesc *format __attribute__((unused))) {
    struct cudaResourceDesc memory = cudald_memory(cudaResourceTypeArray);
    cudaSurfaceObject_t object = 0;
    cudaError_t error;
    if (!cudald_reference_at(variable)) return cudaErrorInvalidSurface;
    memory.res.array.array = (cudaArray_t)array;
    CUDALD_TRY(cudaCreateSurfaceObject(&object, &memory));
    error = cudald_exchange(variable, &object);
    if (object) cudaDestroySurfaceObject(object);
    return error;
}

CUDALD_FUNCTION cudaError_t cudaGetTextureAlignmentOffset(
    size_t *offset, const struct textureReference *variable) {
    struct cudald_binding *binding;
    CUDALD_TRY(cudald_binding_of(variable, &binding));
    if (!binding->is_bound) return cudaErrorInvalidTextureBinding;
    *offset = binding->offset;
    return cudaSuccess;
}

CUDALD_FUNCTION cudaError_t cudaGetTextureReference(
    const struct textureReference **variable, const void *symbol) {
    *variable = (const struct textureReference *)cudald_reference_called(symbol, 0);
    return *variable ? cudaSuccess : cudaErrorInvalidTexture;
}

CUDALD_FUNCTION cudaError_t cudaGetSurfaceReference(
    const struct surfaceReference **variable, const void *symbol) {
    *variable = (const struct surfaceReference *)cudald_reference_called(symbol, 1);
    return *variable ? cudaSuccess : cudaErrorInvalidSurface;
}

#ifdef __CUDACC__

/* Host code uses the host copies of these __device__ variables on purpose. */
#pragma nv_diag_suppress 20091, 20092

namespace {

/* cudald puts one of these after each reference, in place of the constructor that a __device__
   variable cannot have. */
struct cudald_definition : cudald_reference {
    template <class Variable> cudald_definition(const char *called, Variable &defined) {
        enlist(called, &defined);
        cudald_construct(*this, defined);
    }
    template <class Variable, class A>
    cudald_definition(const char *called, Variable &defined, A a) {
        enlist(called, &defined);
        cudald_construct(*this, defined, a);
    }
    template <class Variable, class A, class B>
    cudald_definition(const char *called, Variable &defined, A a, B b) {
        enlist(called, &defined);
        cudald_construct(*this, defined, a, b);
    }
    template <class Variable, class A, class B, class C>
    cudald_definition(const char *called, Variable &defined, A a, B b, C c) {
        enlist(called, &defined);
        cudald_construct(*this, defined, a, b, c);
    }
    template <class Variable, class A, class B, class C, class D>
    cudald_definition(const char *called, Variable &defined, A a, B b, C c, D d) {
        enlist(called, &defined);
        cudald_construct(*this, defined, a, b, c, d);
    }

    void enlist(const char *called, const void *defined) {
        name = called;
        variable = defined;
        next = cudald_references;
        cudald_references = this;
    }
};

}

#endif
