/* The fixtures share this header. Each fixture defines compute(), which answers 42 if its checks hold. */
#include <stdio.h>

#ifdef __cplusplus
#define COMPUTE extern "C" int compute(void)
#else
#define COMPUTE int compute(void)
#endif

static int failures;

#define CHECK(truth) \
    (void)((truth) ? 0 : (printf("%s:%d: %s\n", __FILE__, __LINE__, #truth), failures++))
#define OK(call) CHECK((int)(call) == 0)
#define NEAR(value, wanted) CHECK((value) - (wanted) < 0.01 && (wanted) - (value) < 0.01)

/* Without a driver, the answer is minus the runtime's error. */
#define START() do { int error = cudaFree(0); if (error) return -error; } while (0)
#define VERDICT() (OK(cudaDeviceSynchronize()), failures ? 0 : 42)

#ifdef __CUDACC__
/* Kernels leave their results here. */
static __managed__ float got[32];
#define RUN(kernel, threads) (kernel<<<1, threads>>>(), OK(cudaDeviceSynchronize()))
#endif
