/* Implements the runtime's functions that bind references. The checks are in the order that gives CUDA
   11.8's errors. */

/* The memory that a texture is to be bound to. */
struct cudald_memory {
    enum cudaResourceType type;
    const void *start;
    const struct cudaChannelFormatDesc *format;
    /* The width of linear memory is in bytes. */
    size_t width, height, pitch;
    size_t *offset;
};

/* The driver's description of pitched memory. */
struct cudald_shape {
    size_t width, height;
    int format;
    unsigned channels;
};

CUDALD_FUNCTION cudaError_t cudald_read_format(
    const struct cudaChannelFormatDesc *format, struct cudald_shape *shape) {
    const int bits = format->x, step = bits / 16;
    shape->channels = format->w ? 4 : format->y ? 2 : 1;
    if ((bits != 8 && bits != 16 && bits != 32) || format->y != (shape->channels > 1 ? bits : 0) ||
        format->z != (shape->channels > 2 ? bits : 0) || format->w != format->z)
        return cudaErrorInvalidChannelDescriptor;
    if (format->f == cudaChannelFormatKindUnsigned) shape->format = 1 + step;
    else if (format->f == cudaChannelFormatKindSigned) shape->format = 8 + step;
    else if (format->f == cudaChannelFormatKindFloat && bits > 8) shape->format = bits;
    else return cudaErrorInvalidChannelDescriptor;
    return cudaSuccess;
}

/* The memory's format must equal the reference's, except that halves may be read as floats. */
CUDALD_FUNCTION cudaError_t cudald_check_format(
    const struct textureReference *variable, const struct cudaChannelFormatDesc *format,
    struct cudald_shape *shape) {
    struct cudald_shape own;
    CUDALD_TRY(cudald_read_format(&variable->channelDesc, &own));
    CUDALD_TRY(cudald_read_format(format, shape));
    if (own.channels != shape->channels) return cudaErrorInvalidValue;
    return own.format == shape->format || (own.format == 32 && shape->format == 16)
        ? cudaSuccess : cudaErrorInvalidValue;
}

/* A texture starts at an aligned address. The caller is told how many bytes before its own address that
   is. If the offset is not 0, a caller that has not asked for it gets an error. */
CUDALD_FUNCTION cudaError_t cudald_misalignment(const struct cudald_memory *memory, size_t *offset) {
    int device = 0, alignment = 1;
    CUDALD_TRY(cudaGetDevice(&device));
    CUDALD_TRY(cudaDeviceGetAttribute(&alignment, cudaDevAttrTextureAlignment, device));
    *offset = (size_t)memory->start % (size_t)alignment;
    if (memory->offset) *memory->offset = *offset;
    if (*offset && !memory->offset) return cudaErrorInvalidValue;
    if (memory->type == cudaResourceTypeLinear) return cudaSuccess;
    CUDALD_TRY(cudaDeviceGetAttribute(&alignment, cudaDevAttrTexturePitchAlignment, device));
    return memory->pitch % (size_t)alignment ? cudaErrorInvalidValue : cudaSuccess;
}

CUDALD_FUNCTION cudaError_t cudald_set_address(void *handle, const void *start, size_t size) {
    size_t offset;
    return CUDALD_DRIVER(cuTexRefSetAddress, (size_t *, void *, const void *, size_t))(
        &offset, handle, start, size);
}

CUDALD_FUNCTION cudaError_t cudald_set_memory(
    void *handle, const struct cudald_memory *memory, struct cudald_shape *shape, size_t offset) {
    const char *start = (const char *)memory->start - offset;
    CUDALD_TRY(CUDALD_DRIVER(cuTexRefSetFormat, (void *, int, int))(
        handle, shape->format, (int)shape->channels));
    switch (memory->type) {
    case cudaResourceTypeLinear:
        return cudald_set_address(handle, start, memory->width + offset);
    case cudaResourceTypePitch2D:
        shape->width = memory->width;
        shape->height = memory->height;
        return CUDALD_DRIVER(cuTexRefSetAddress2D, (void *, const void *, const void *, size_t))(
            handle, shape, start, memory->pitch);
    case cudaResourceTypeArray:
        return CUDALD_DRIVER(cuTexRefSetArray, (void *, const void *, unsigned))(handle, start, 1);
    default:
        return CUDALD_DRIVER(cuTexRefSetMipmappedArray, (void *, const void *, unsigned))(
            handle, start, 1);
    }
}

CUDALD_FUNCTION cudaError_t cudald_check_address(struct cudald_memory *memory, size_t *offset) {
    struct cudald_shape shape;
    size_t base, length;
    if (memory->type == cudaResourceTypePitch2D) {
        if (!memory->width || !memory->height) return cudaErrorInvalidValue;
        CUDALD_TRY(cudald_read_format(memory->format, &shape));
        /* A single row may have any pitch that holds it. */
        if (memory->height == 1 &&
            memory->pitch >= memory->width * shape.channels * (size_t)memory->format->x / 8)
            memory->pitch = (memory->pitch + 511) / 512 * 512;
    }
    CUDALD_TRY(CUDALD_DRIVER(cuMemGetAddressRange, (size_t *, size_t *, const void *))(
        &base, &length, memory->start));
    /* Linear memory ends with its allocation, whatever size was asked for. */
    length -= (size_t)memory->start - base;
    if (memory->type == cudaResourceTypeLinear && memory->width > length) memory->width = length;
    return cudald_misalignment(memory, offset);
}

CUDALD_FUNCTION cudaError_t cudald_check_array(const struct cudald_memory *memory) {
    cudaArray_t array = (cudaArray_t)memory->start;
    struct cudaChannelFormatDesc format;
    struct cudald_shape shape;
    if (memory->type == cudaResourceTypeMipmappedArray)
        CUDALD_TRY(cudaGetMipmappedArrayLevel(&array, (cudaMipmappedArray_t)memory->start, 0));
    CUDALD_TRY(cudaGetChannelDesc(&format, array));
    CUDALD_TRY(cudald_read_format(memory->format, &shape));
    return __builtin_memcmp(&format, memory->format, sizeof format) ? cudaErrorInvalidValue
                                                                    : cudaSuccess;
}

CUDALD_FUNCTION cudaError_t cudald_bind(
    const struct cudald_reference *reference, struct cudald_binding *binding, void *handle,
    const void *argument) {
    const struct textureReference *variable = (const struct textureReference *)reference->variable;
    struct cudald_memory memory = *(const struct cudald_memory *)argument;
    const int is_an_array =
        memory.type == cudaResourceTypeArray || memory.type == cudaResourceTypeMipmappedArray;
    struct cudald_shape shape;
    size_t offset = 0;
    cudaError_t error;
    int has_its_fields;
    if (!memory.format) return cudaErrorInvalidChannelDescriptor;
    CUDALD_TRY(is_an_array ? cudald_check_array(&memory) : cudald_check_address(&memory, &offset));
    CUDALD_TRY(cudald_check_format(variable, memory.format, &shape));

    has_its_fields = binding->is_bound && !cudald_is_stale(reference, binding) &&
                     !__builtin_memcmp(&binding->format, memory.format, sizeof binding->format);
    error = handle ? cudald_set_memory(handle, &memory, &shape, offset) : cudaSuccess;
    binding->is_bound = error == cudaSuccess;
    binding->is_an_array = is_an_array;
    binding->offset = offset;
    binding->format = *memory.format;
    if (error != cudaSuccess) {
        cudald_set_address(handle, 0, 0);
    } else if (!has_its_fields && cudald_apply_fields(reference, binding, handle) != cudaSuccess) {
        /* The program may still change settings that do not suit the memory. If it does not, the launch
           reports the error. */
        binding->applied.normalized = ~variable->normalized;
    }
    return error;
}

CUDALD_FUNCTION cudaError_t cudald_bind_to(
    const struct textureReference *variable, enum cudaResourceType type, const void *start,
    const struct cudaChannelFormatDesc *format, size_t *offset, size_t width, size_t height,
    size_t pitch) {
    struct cudald_memory memory = {type, start, format, width, height, pitch, offset};
    return cudald_act(variable, 0, cudald_bind, &memory);
}

CUDALD_FUNCTION cudaError_t cudaBindTexture(
    size_t *offset, const struct textureReference *variable, const void *start,
    const struct cudaChannelFormatDesc *format, size_t size CUDALD_DEFAULT(~0u)) {
    return cudald_bind_to(variable, cudaResourceTypeLinear, start, format, offset, size, 0, 0);
}

CUDALD_FUNCTION cudaError_t cudaBindTexture2D(
    size_t *offset, const struct textureReference *variable, const void *start,
    const struct cudaChannelFormatDesc *format, size_t width, size_t height, size_t pitch) {
    return cudald_bind_to(
        variable, cudaResourceTypePitch2D, start, format, offset, width, height, pitch);
}

CUDALD_FUNCTION cudaError_t cudaBindTextureToArray(
    const struct textureReference *variable, cudaArray_const_t array,
    const struct cudaChannelFormatDesc *format) {
    return cudald_bind_to(variable, cudaResourceTypeArray, array, format, 0, 0, 0, 0);
}

CUDALD_FUNCTION cudaError_t cudaBindTextureToMipmappedArray(
    const struct textureReference *variable, cudaMipmappedArray_const_t array,
    const struct cudaChannelFormatDesc *format) {
    return cudald_bind_to(variable, cudaResourceTypeMipmappedArray, array, format, 0, 0, 0, 0);
}

#define CUDALD_ACTION(name) \
    CUDALD_FUNCTION cudaError_t name( \
        const struct cudald_reference *reference __attribute__((unused)), \
        struct cudald_binding *binding __attribute__((unused)), \
        void *handle __attribute__((unused)), const void *argument __attribute__((unused)))

CUDALD_ACTION(cudald_unbind) {
    binding->is_bound = 0;
    return handle ? cudald_set_address(handle, 0, 0) : cudaSuccess;
}

CUDALD_FUNCTION cudaError_t cudaUnbindTexture(const struct textureReference *variable) {
    return cudald_act(variable, 0, cudald_unbind, 0);
}

CUDALD_ACTION(cudald_tell_offset) {
    if (!binding->is_bound || binding->is_an_array) return cudaErrorInvalidTextureBinding;
    if (!argument) return cudaErrorInvalidValue;
    *(size_t *)argument = binding->offset;
    return cudaSuccess;
}

CUDALD_FUNCTION cudaError_t cudaGetTextureAlignmentOffset(
    size_t *offset, const struct textureReference *variable) {
    return cudald_act(variable, 0, cudald_tell_offset, offset);
}

CUDALD_ACTION(cudald_bind_surface) {
    unsigned flags = 0;
    CUDALD_TRY(cudaArrayGetInfo(0, 0, &flags, (cudaArray_t)argument));
    if (!(flags & cudaArraySurfaceLoadStore)) return cudaErrorInvalidValue;
    if (!handle) return cudaSuccess;
    return CUDALD_DRIVER(cuSurfRefSetArray, (void *, const void *, unsigned))(handle, argument, 0);
}

CUDALD_FUNCTION cudaError_t cudaBindSurfaceToArray(
    const struct surfaceReference *variable, cudaArray_const_t array,
    const struct cudaChannelFormatDesc *format __attribute__((unused))) {
    return cudald_act(variable, 1, cudald_bind_surface, array);
}

/* CUDA 4 also took the name as a string. */
CUDALD_FUNCTION const void *cudald_variable(const void *symbol, int is_surface) {
    const struct cudald_reference *reference;
    for (reference = cudald_all_references; reference && symbol; reference = reference->next) {
        if (reference->variable == symbol) return reference->is_surface == is_surface ? symbol : 0;
    }
    for (reference = cudald_all_references; reference && symbol; reference = reference->next) {
        if (reference->variable && reference->is_surface == is_surface &&
            __builtin_strcmp(reference->name, (const char *)symbol) == 0)
            return reference->variable;
    }
    return 0;
}

CUDALD_FUNCTION cudaError_t cudaGetTextureReference(
    const struct textureReference **variable, const void *symbol) {
    *variable = (const struct textureReference *)cudald_variable(symbol, 0);
    return *variable ? cudaSuccess : cudaErrorInvalidTexture;
}

CUDALD_FUNCTION cudaError_t cudaGetSurfaceReference(
    const struct surfaceReference **variable, const void *symbol) {
    *variable = (const struct surfaceReference *)cudald_variable(symbol, 1);
    return *variable ? cudaSuccess : cudaErrorInvalidSurface;
}
