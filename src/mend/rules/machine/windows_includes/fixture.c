/* As: c
   Mended: an #include as only Windows finds it */
#include <CUDA_Runtime.h>
#include <sys\types.h>
#include "../Work/CHECK.h"

COMPUTE {
    START();
    CHECK(sizeof(ssize_t) == sizeof(size_t));
    return VERDICT();
}
