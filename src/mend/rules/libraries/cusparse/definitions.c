/* For objects that call what cuSPARSE has lost. */
#include <cusparse.h>

#define CUDALD_FUNCTION __attribute__((weak, visibility("hidden")))
#include "language.h"
#include "sparse.h"
