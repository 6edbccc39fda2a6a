/* Defines the functions that cuSPARSE has lost, for the link of objects that call them. */
#include <cusparse.h>

#define CUDALD_FUNCTION __attribute__((weak, visibility("hidden")))
#include "language.h"
#include "sparse.h"
