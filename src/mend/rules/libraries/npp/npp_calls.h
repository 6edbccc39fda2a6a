/* NPP's calls without a context. The library still has its own stream and exports nppSetStream and the
   related calls; only its headers have dropped them. cudald appends the forwarders to this file. */
#pragma GCC system_header
#include "language.h"

#ifdef __cplusplus
extern "C" {
#endif
#ifdef CUDALD_WANTS_nppSetStream
NppStatus nppSetStream(cudaStream_t);
#endif
#ifdef CUDALD_WANTS_nppGetStream
cudaStream_t nppGetStream(void);
#endif
#ifdef CUDALD_WANTS_nppGetStreamContext
NppStatus nppGetStreamContext(NppStreamContext *);
#endif
#ifdef CUDALD_WANTS_nppGetStreamNumSMs
unsigned nppGetStreamNumSMs(void);
#endif
#ifdef CUDALD_WANTS_nppGetStreamMaxThreadsPerSM
unsigned nppGetStreamMaxThreadsPerSM(void);
#endif
#ifdef CUDALD_WANTS_nppGetGpuNumSMs
int nppGetGpuNumSMs(void);
#endif
#ifdef CUDALD_WANTS_nppGetGpuName
const char *nppGetGpuName(void);
#endif
#ifdef CUDALD_WANTS_nppGetGpuDeviceProperties
int nppGetGpuDeviceProperties(int *, int *, int *);
#endif
#ifdef CUDALD_WANTS_nppGetMaxThreadsPerBlock
int nppGetMaxThreadsPerBlock(void);
#endif
#ifdef CUDALD_WANTS_nppGetMaxThreadsPerSM
int nppGetMaxThreadsPerSM(void);
#endif

/* The function gets another name here, since a project may have written its own for NPP 13. */
NppStatus cudald_npp_get_context(NppStreamContext *) __asm__("nppGetStreamContext");
#ifdef __cplusplus
}
#endif

#define CUDALD_WITH_CONTEXT(name, parameters, arguments) \
    CUDALD_FUNCTION NppStatus name parameters { \
        NppStreamContext context; \
        NppStatus status = cudald_npp_get_context(&context); \
        return status ? status : name##_Ctx(CUDALD_LIST arguments, context); \
    }

/* `arguments` has &wide in the place of the size. The function is never inlined, so that the object's symbols
   show whether a call in C has used it. */
#define CUDALD_WITH_INT(name, parameters, arguments, size) \
    CUDALD_OVERLOAD __attribute__((noinline)) NppStatus CUDALD_OLD(name) parameters { \
        size_t wide = 0; \
        NppStatus status = size ? name arguments : NPP_NULL_POINTER_ERROR; \
        if (wide > __INT_MAX__) return NPP_SIZE_ERROR; \
        if (status >= 0) *size = (int)wide; \
        return status; \
    }

