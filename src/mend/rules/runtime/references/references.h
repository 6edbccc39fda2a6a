/* Texture and surface references: the part that the host uses.

   CUDA 12 took references out of the headers and the runtime only. nvcc still compiles them, and
   the driver still binds them, so this is a thin runtime between the two. */

/* The toolkit may still ship these headers. They no longer compile, so their guards are defined
   here. */
#define __CUDA_TEXTURE_TYPES_H__
#define __CUDA_SURFACE_TYPES_H__
#define __TEXTURE_FETCH_FUNCTIONS_H__
#define __SURFACE_FUNCTIONS_H__

struct textureReference {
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
    struct cudaChannelFormatDesc channelDesc;
};

#include "driver.h"
#include "last_error.h"

/* The state of a reference in one context. A device that was reset has a new context, in which nothing
   is bound. */
struct cudald_binding {
    struct cudald_binding *next;
    unsigned long long context;
    int is_bound, is_an_array;
    size_t offset;
    struct cudaChannelFormatDesc format;
    /* The settings that the driver was last given. */
    struct textureReference applied;
};

/* A reference of one module. A template's member is in each module that uses it. */
struct cudald_reference {
    struct cudald_reference *next;
    /* The pointer becomes 0 when the reference's library is closed. */
    const void *variable;
    /* The reference's names in the device code and in the source. */
    const char *symbol, *name;
    int is_surface, reads_normalized, axes;
    /* Loads the module, with the runtime that it was registered with. */
    cudaError_t (*load)(void **module);
    int lock;
    struct cudald_binding *bindings;
};

/* The whole process shares one list, because a program may bind a library's texture. Entries are never
   removed. */
__attribute__((weak, visibility("default"))) struct cudald_reference *cudald_all_references;

extern int cudald_yield(void) __asm__("sched_yield");

CUDALD_FUNCTION void cudald_lock(struct cudald_reference *reference) {
    while (__sync_lock_test_and_set(&reference->lock, 1)) cudald_yield();
}

/* The driver's handle is 0 if no kernel uses the reference, and the compiler has dropped it. */
typedef cudaError_t cudald_action(
    const struct cudald_reference *, struct cudald_binding *, void *handle, const void *argument);

CUDALD_FUNCTION cudaError_t cudald_act_on(
    struct cudald_reference *reference, cudald_action *action, const void *argument) {
    struct cudald_binding *binding;
    unsigned long long context;
    void *module, *handle = 0;
    cudaError_t error;
    CUDALD_TRY(reference->load(&module));
    CUDALD_TRY(CUDALD_DRIVER(cuCtxGetId, (void *, unsigned long long *))(0, &context));
    error = reference->is_surface
        ? CUDALD_DRIVER(cuModuleGetSurfRef, (void **, void *, const char *))(
              &handle, module, reference->symbol)
        : CUDALD_DRIVER(cuModuleGetTexRef, (void **, void *, const char *))(
              &handle, module, reference->symbol);
    if (error != cudaSuccess && error != cudaErrorSymbolNotFound) return error;

    cudald_lock(reference);
    binding = reference->bindings;
    while (binding && binding->context != context) binding = binding->next;
    if (!binding && (binding = (struct cudald_binding *)__builtin_calloc(1, sizeof *binding))) {
        binding->context = context;
        binding->next = reference->bindings;
        reference->bindings = binding;
    }
    error = binding ? action(reference, binding, handle, argument) : cudaErrorMemoryAllocation;
    __sync_lock_release(&reference->lock);
    return error;
}

CUDALD_FUNCTION cudaError_t cudald_act(
    const void *variable, int is_surface, cudald_action *action, const void *argument) {
    const cudaError_t unknown = is_surface ? cudaErrorInvalidSurface : cudaErrorInvalidTexture;
    struct cudald_reference *reference;
    cudaError_t error = unknown;
    for (reference = cudald_all_references; reference && variable; reference = reference->next) {
        if (reference->variable != variable || reference->is_surface != is_surface) continue;
        error = cudald_act_on(reference, action, argument);
        if (error != cudaSuccess) break;
    }
    /* If the machine has no driver, the caller gets that error instead. */
    if (error == unknown) CUDALD_TRY(cudaFree(0));
    return cudald_remember(error);
}

CUDALD_FUNCTION cudaError_t cudald_apply_fields(
    const struct cudald_reference *reference, struct cudald_binding *binding, void *handle) {
    const struct textureReference now = *(const struct textureReference *)reference->variable;
    const int is_integer = binding->format.f != cudaChannelFormatKindFloat;
    unsigned flags = (now.normalized ? 2 : 0) | (now.sRGB ? 0x10 : 0) |
                     (now.disableTrilinearOptimization ? 0x20 : 0) | !reference->reads_normalized;
    int axis;
    if (!reference->reads_normalized && is_integer && now.filterMode == cudaFilterModeLinear)
        return cudaErrorInvalidFilterSetting;
    if (reference->reads_normalized && is_integer && binding->format.x > 16)
        return cudaErrorInvalidNormSetting;
    if (handle) {
        CUDALD_TRY(CUDALD_DRIVER(cuTexRefSetFlags, (void *, unsigned))(handle, flags));
        CUDALD_TRY(CUDALD_DRIVER(cuTexRefSetFilterMode, (void *, int))(handle, now.filterMode));
        CUDALD_TRY(CUDALD_DRIVER(cuTexRefSetMipmapFilterMode, (void *, int))(
            handle, now.mipmapFilterMode));
        CUDALD_TRY(CUDALD_DRIVER(cuTexRefSetMipmapLevelBias, (void *, float))(
            handle, now.mipmapLevelBias));
        CUDALD_TRY(CUDALD_DRIVER(cuTexRefSetMipmapLevelClamp, (void *, float, float))(
            handle, now.minMipmapLevelClamp, now.maxMipmapLevelClamp));
        CUDALD_TRY(CUDALD_DRIVER(cuTexRefSetMaxAnisotropy, (void *, unsigned))(
            handle, now.maxAnisotropy));
        for (axis = 0; axis < reference->axes; axis++) {
            CUDALD_TRY(CUDALD_DRIVER(cuTexRefSetAddressMode, (void *, int, int))(
                handle, axis, now.addressMode[axis]));
        }
    }
    binding->applied = now;
    return cudaSuccess;
}

CUDALD_FUNCTION int cudald_is_stale(
    const struct cudald_reference *reference, const struct cudald_binding *binding) {
    return binding->is_bound &&
           __builtin_memcmp(&binding->applied, reference->variable, sizeof binding->applied) != 0;
}

CUDALD_FUNCTION cudaError_t cudald_refresh(
    const struct cudald_reference *reference, struct cudald_binding *binding, void *handle,
    const void *unused __attribute__((unused))) {
    return cudald_is_stale(reference, binding) ? cudald_apply_fields(reference, binding, handle)
                                               : cudaSuccess;
}

/* A launch uses a texture's current settings, so the program may change them after binding. */
CUDALD_FUNCTION cudaError_t cudald_before_launch(void) {
    struct cudald_reference *reference;
    for (reference = cudald_all_references; reference; reference = reference->next) {
        struct cudald_binding *binding;
        if (!reference->variable || reference->is_surface) continue;
        cudald_lock(reference);
        binding = reference->bindings;
        while (binding && !cudald_is_stale(reference, binding)) binding = binding->next;
        __sync_lock_release(&reference->lock);
        if (binding) CUDALD_TRY(cudald_remember(cudald_act_on(reference, cudald_refresh, 0)));
    }
    return cudaSuccess;
}

#include "binding.h"

#ifdef __CUDACC__
#include "registration.h"
#ifdef CUDALD_WANTS_texture
#include "textures.h"
#endif
#ifdef CUDALD_WANTS_surface
#include "surfaces.h"
#endif
#endif
