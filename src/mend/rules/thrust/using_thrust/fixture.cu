/* As: cu
   Mended: `using namespace thrust;` */
#include <thrust/device_ptr.h>
#include <thrust/transform.h>
#include "check.h"

using namespace thrust;

COMPUTE {
    START();
    got[0] = 3;
    transform(device_ptr<float>(got), device_ptr<float>(got + 1), device_ptr<float>(got), negate<float>());
    CHECK(got[0] == -3);
    return VERDICT();
}
