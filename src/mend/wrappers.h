/* Lets a mended source wrap a library function for all objects of its program or library.

   CUDALD_WRAPPER starts the wrapper's definition, and CUDALD_WRAPPED is the library's own function.
   A link that sees the symbol cudald_wraps_NAME in an object gets -Wl,--wrap=NAME. The object still
   links without that option, and then only CUDALD_WRAP_HERE has an effect. */
#ifndef CUDALD_WRAPPERS_H
#define CUDALD_WRAPPERS_H

/* Several objects may hold the same definition, and each shared library keeps its own. */
#define CUDALD_ONE_FOR_ALL __attribute__((weak, visibility("hidden")))

#ifdef __cplusplus
#define CUDALD_C_LINKAGE extern "C"
#else
#define CUDALD_C_LINKAGE extern
#endif

/* A source that cannot work without the option refuses to link without it. */
#ifdef CUDALD_WANTS_cudalds_link
#define CUDALD_IF_WRAPPED
#else
#define CUDALD_IF_WRAPPED __attribute__((weak))
#endif

#define CUDALD_WRAPPER(Result, name, parameters) \
    CUDALD_ONE_FOR_ALL char cudald_wraps_##name = 0; \
    CUDALD_C_LINKAGE Result __real_##name parameters CUDALD_IF_WRAPPED; \
    CUDALD_C_LINKAGE Result cudald_unwrapped_##name parameters __asm__(#name); \
    CUDALD_C_LINKAGE CUDALD_ONE_FOR_ALL Result __wrap_##name parameters; \
    CUDALD_C_LINKAGE Result __wrap_##name parameters

#define CUDALD_WRAPPED(name) (__real_##name ? __real_##name : cudald_unwrapped_##name)

/* Leads this source's own calls to the wrapper, whoever links it. */
#define CUDALD_WRAP_HERE(Result, name, parameters) \
    CUDALD_C_LINKAGE Result name parameters __asm__("__wrap_" #name);

#endif
