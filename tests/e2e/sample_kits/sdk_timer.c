#include <cutil.h>

void measure(unsigned timer) {
    CUT_SAFE_CALL(cutStartTimer(timer));
    while (cutGetTimerValue(timer) < 2) continue;
    CUT_SAFE_CALL(cutStopTimer(timer));
}
