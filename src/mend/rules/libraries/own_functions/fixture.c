/* As: c cpp cu
   Mended: the project's own cusparseGetErrorString
   Toolkits: libraries */
#include <cusparse.h>
#include "check.h"

#ifdef __cplusplus
namespace own {
#endif
static int cusparseGetErrorString(cusparseStatus_t status) { return 42 + (int)status; }
static int answer(void) { return cusparseGetErrorString(CUSPARSE_STATUS_SUCCESS); }
#ifdef __cplusplus
}
using own::answer;
#endif

COMPUTE {
    START();
    CHECK(answer() == 42);
    return VERDICT();
}
