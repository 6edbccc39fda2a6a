/* The mends that need the runtime's declarations. cudald defines CUDALD_WANTS_x for each name or
   feature x that the compiler missed, and nothing else is declared, so a project's own definitions
   stay. All of these headers are valid as C89 or C++03 with GNU extensions. */
#if defined __CUDA_RUNTIME_API_H__ && !defined CUDALD_RUNTIME_H
#define CUDALD_RUNTIME_H

#include "language.h"

CUDALD_BEGIN
#include "removed_functions.h"
#include "runtime_calls.h"
#ifdef CUDALD_WANTS_device_properties
#include "device_properties.h"
#endif
#if defined CUDALD_WANTS_string_symbols && defined __CUDACC__
/* The device variable of this name. cudald defines it at the end of the source. */
static const char &cudald_symbol_named(const char *name) __attribute__((unused));
#endif
#if defined CUDALD_WANTS_textures || defined CUDALD_WANTS_surfaces
#include "references.h"
#endif
CUDALD_END

#ifdef __CUDACC__
#include "device_functions.h"
#ifdef CUDALD_WANTS_warp_calls
#include "warp_calls.h"
#endif
#ifdef CUDALD_WANTS_textures
#include "textures.h"
#endif
#ifdef CUDALD_WANTS_surfaces
#include "surfaces.h"
#endif
#endif

#endif
