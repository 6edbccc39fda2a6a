/* As: cu
   With: -std=c++14
   Mended: now C++17 */
#include <cuda/std/utility>
#include "check.h"

COMPUTE {
    START();
    CHECK(cuda::std::make_pair(6, 7).second == 7);
    return VERDICT();
}
