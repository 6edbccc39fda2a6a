// libcutil, for objects that were compiled with a project's copy of the real cutil.h.
#define CUDALD_IS_LIBRARY
#include "cutil.h"
#include "multithreading.h"
