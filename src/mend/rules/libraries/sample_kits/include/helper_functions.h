/* cudald's stand-in for helper_functions.h of NVIDIA's samples, which gathers three others. Where
   the project has one of them, that one is taken. */
#pragma once

#include <assert.h>
#include <math.h>

#if __has_include(<helper_string.h>)
#include <helper_string.h>
#else
#include "helper_string.h"
#endif

#ifdef __cplusplus
#if __has_include(<helper_image.h>)
#include <helper_image.h>
#else
#include "helper_image.h"
#endif

#if __has_include(<helper_timer.h>)
#include <helper_timer.h>
#else
#include "helper_timer.h"
#endif
#endif
