// The old SDK's headers on the host. Its timer is used in another file too.
#include <assert.h>
#include <unistd.h>

extern "C" {
#include <cutil_inline.h>
void measure(unsigned timer);
}

int main(int argc, char **) {
    if (argc > 1) CUDA_SAFE_CALL(cudaErrorInvalidValue)
    const char *argv[] = {"app", "--n=12", "-rate=0.5", "-name=x", "-bad=1z", "-quiet"};
    int number = 7;
    float rate = 0;
    char *name;
    assert(!cutGetCmdLineArgumenti(6, argv, "bad", &number) && number == 7);
    assert(cutGetCmdLineArgumenti(6, argv, "n", &number) && number == 12);
    assert(cutGetCmdLineArgumentf(6, argv, "rate", &rate) && rate == 0.5f);
    assert(cutGetCmdLineArgumentstr(6, argv, "name", &name) && !strcmp(name, "x"));
    assert(cutCheckCmdLineFlag(6, argv, "quiet") && !cutCheckCmdLineFlag(6, argv, "Quiet"));
    cutFree(name);

    unsigned idle, timer;
    CUT_SAFE_CALL(cutCreateTimer(&idle))
    cutilCheckError(cutCreateTimer(&timer));
    measure(timer);
    assert(cutGetTimerValue(timer) >= 1.9f && cutGetTimerValue(idle) == 0);
    assert(cutDeleteTimer(timer) && cutResetTimer(idle));

    float wanted[] = {0, 1}, near[] = {0.25f, 1}, *grey = NULL;
    unsigned width, height, *whole = NULL;
    assert(cutComparef(wanted, wanted, 2) && !cutComparef(wanted, near, 2));
    assert(cutComparefe(wanted, near, 2, 0.25f) && !cutComparefet(wanted, near, 2, 0.25f, 0));
    assert(cutSavePGMf("grey.pgm", near, 2, 1) && cutLoadPGMi("grey.pgm", &whole, &width, &height));
    assert(whole[0] == 63 && whole[1] == 255 && !cutLoadPGMf("absent.pgm", &grey, &width, &height));
    puts("done");
}
