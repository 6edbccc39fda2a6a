/* Looks up a device variable or a kernel by its name, as the runtime did before CUDA 5.

   cudald passes the argument of cudaMemcpyToSymbol and similar calls through cudald_symbol, so the
   compiler decides by its type whether it is a string. A name is first looked up among the source's
   own variables, and then among all that the other objects of the link register with the runtime. */
#include <stdio.h>

#include "wrappers.h"

struct cudald_symbol_entry {
    const char *name;
    const void *address;
    struct cudald_symbol_entry *next;
};

/* Returns this source's variables, up to an entry without a name. cudald defines the function at
   the end of the source. */
CUDALD_FUNCTION const struct cudald_symbol_entry *cudald_own_symbols(void);

#ifdef CUDALD_WANTS_strings
CUDALD_ONE_FOR_ALL struct cudald_symbol_entry *cudald_all_symbols = 0;

CUDALD_FUNCTION void cudald_add_symbol(const char *name, const void *address) {
    struct cudald_symbol_entry *entry = (struct cudald_symbol_entry *)__builtin_malloc(sizeof *entry);
    int length = 0, start = 0;
    if (!entry) return;
    /* In relocatable code, a static name starts with __nv_static_, a length, and a module's id. */
    if (sscanf(name, "__nv_static_%d_%n", &length, &start) == 1) name += start + length + 1;
    entry->name = name, entry->address = address, entry->next = cudald_all_symbols;
    cudald_all_symbols = entry;
}

CUDALD_WRAPPER(void, __cudaRegisterVar, (void **module, char *variable, char *on_device, const char *name,
        int is_extern, size_t size, int is_constant, int is_global)) {
    cudald_add_symbol(name, variable);
    CUDALD_WRAPPED(__cudaRegisterVar)(module, variable, on_device, name, is_extern, size, is_constant, is_global);
}

#define CUDALD_KERNEL_PARAMETERS (void **module, const char *kernel, char *on_device, const char *name, int limit, \
        uint3 *thread, uint3 *block, dim3 *block_size, dim3 *grid_size, int *warp_size)
CUDALD_WRAP_HERE(void, __cudaRegisterFunction, CUDALD_KERNEL_PARAMETERS)
CUDALD_WRAPPER(void, __cudaRegisterFunction, CUDALD_KERNEL_PARAMETERS) {
    cudald_add_symbol(name, kernel);
    CUDALD_WRAPPED(__cudaRegisterFunction)(module, kernel, on_device, name, limit, thread, block, block_size,
            grid_size, warp_size);
}
#define CUDALD_ALL_SYMBOLS cudald_all_symbols
#else
#define CUDALD_ALL_SYMBOLS 0
#endif

/* Whether `registered` is `name`, or the mangled form of a name such as tables::bias. */
CUDALD_FUNCTION int cudald_is_named(const char *registered, const char *name) {
    int length = 0, start = 0;
    if (!__builtin_strcmp(registered, name)) return 1;
    if (__builtin_strncmp(registered, "_ZN", 3)) return 0;
    for (registered += 3; sscanf(registered, "%d%n", &length, &start) == 1; registered += start + length) {
        if (__builtin_strncmp(registered + start, name, length)) return 0;
        name += length;
        if (!*name) return !__builtin_strcmp(registered + start + length, "E");
        if (*name++ != ':' || *name++ != ':') return 0;
    }
    return 0;
}

CUDALD_FUNCTION int cudald_is_symbol(const void *address) {
    const struct cudald_symbol_entry *entry;
    for (entry = cudald_own_symbols(); entry->name; entry++)
        if (entry->address == address) return 1;
    for (entry = CUDALD_ALL_SYMBOLS; entry; entry = entry->next)
        if (entry->address == address) return 1;
    return 0;
}

/* The function is never inlined, so that the object's symbols show whether a call has a string. */
CUDALD_FUNCTION __attribute__((noinline)) const void *cudald_symbol_named(const char *name) {
    const struct cudald_symbol_entry *entry, *found = 0;
    int count = 0;
    /* The host's copy of a device variable holds zeros, so its address reads as an empty string. */
    if (!name || cudald_is_symbol(name) || !*name) return name;
    for (entry = cudald_own_symbols(); entry->name; entry++)
        if (!__builtin_strcmp(entry->name, name)) return entry->address;
    for (entry = CUDALD_ALL_SYMBOLS; entry; entry = entry->next)
        if (cudald_is_named(entry->name, name) && (!found || found->address != entry->address)) found = entry, count++;
    if (count == 1) return found->address;
    /* The call now fails as it did in CUDA 4, but old programs seldom look at its status. */
    fprintf(stderr, "warning: %s device variable or kernel is called %s\n", count ? "more than one" : "no", name);
    return name;
}

#ifdef __cplusplus
template <class T> static inline __host__ __device__ const T &cudald_symbol(const T &symbol) { return symbol; }

/* The pointer may itself be a device variable. */
CUDALD_FUNCTION const void *cudald_symbol(const char *const &name) {
    return cudald_is_symbol(&name) ? &name : cudald_symbol_named(name);
}
CUDALD_FUNCTION const void *cudald_symbol(char *const &name) {
    return cudald_is_symbol(&name) ? &name : cudald_symbol_named(name);
}
#else
/* In C, cudald chooses with _Generic between this function and cudald_symbol_named. */
CUDALD_FUNCTION const void *cudald_symbol_address(const void *symbol) { return symbol; }
#endif
