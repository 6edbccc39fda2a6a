/* Device functions that were removed, in terms of the intrinsics that they stood for. */

#define CUDALD_DEVICE CUDALD_OVERLOAD __device__

/* The toolkit defines this macro only to give an error where it is used. */
#ifdef CUDALD_WANTS___CUDACC_VER__
#undef __CUDACC_VER__
#define __CUDACC_VER__ (__CUDACC_VER_MAJOR__ * 10000 + __CUDACC_VER_MINOR__ * 100)
#endif

#ifdef CUDALD_WANTS_syncthreads
CUDALD_DEVICE void syncthreads() { __syncthreads(); }
#endif

#ifdef CUDALD_WANTS_threadfence
CUDALD_DEVICE void threadfence(bool is_global = true) {
    is_global ? __threadfence() : __threadfence_block();
}
#endif

#ifdef CUDALD_WANTS_trap
CUDALD_DEVICE void trap() { __trap(); }
#endif

#ifdef CUDALD_WANTS_saturate
CUDALD_DEVICE float saturate(float x) { return __saturatef(x); }
#endif

#ifdef CUDALD_WANTS_float_as_int
CUDALD_DEVICE int float_as_int(float x) { return __float_as_int(x); }
#endif

#ifdef CUDALD_WANTS_float_as_uint
CUDALD_DEVICE unsigned float_as_uint(float x) { return __float_as_uint(x); }
#endif

#ifdef CUDALD_WANTS_int_as_float
CUDALD_DEVICE float int_as_float(int x) { return __int_as_float(x); }
#endif

#ifdef CUDALD_WANTS_uint_as_float
CUDALD_DEVICE float uint_as_float(unsigned x) { return __uint_as_float(x); }
#endif

#ifdef CUDALD_WANTS_mul24
CUDALD_DEVICE int mul24(int x, int y) { return __mul24(x, y); }
#endif

#ifdef CUDALD_WANTS_umul24
CUDALD_DEVICE unsigned umul24(unsigned x, unsigned y) { return __umul24(x, y); }
#endif

/* One unsigned factor makes the product unsigned. */
#define CUDALD_HIGH_HALF(name, Int) \
    CUDALD_DEVICE Int name(Int x, Int y) { return __##name(x, y); } \
    CUDALD_DEVICE unsigned Int name(unsigned Int x, Int y) { return __u##name(x, y); } \
    CUDALD_DEVICE unsigned Int name(Int x, unsigned Int y) { return __u##name(x, y); } \
    CUDALD_DEVICE unsigned Int name(unsigned Int x, unsigned Int y) { return __u##name(x, y); }

#ifdef CUDALD_WANTS_mulhi
CUDALD_HIGH_HALF(mulhi, int)
#endif

#ifdef CUDALD_WANTS_mul64hi
CUDALD_HIGH_HALF(mul64hi, long long)
#endif

#define CUDALD_CONVERSION(name, From, To, usual) \
    CUDALD_DEVICE To name(From x, cudaRoundMode mode = usual) { \
        switch (mode) { \
        case cudaRoundNearest: return __##name##_rn(x); \
        case cudaRoundPosInf: return __##name##_ru(x); \
        case cudaRoundMinInf: return __##name##_rd(x); \
        default: return __##name##_rz(x); \
        } \
    }

#ifdef CUDALD_WANTS_float2int
CUDALD_CONVERSION(float2int, float, int, cudaRoundZero)
#endif

#ifdef CUDALD_WANTS_float2uint
CUDALD_CONVERSION(float2uint, float, unsigned, cudaRoundZero)
#endif

#ifdef CUDALD_WANTS_int2float
CUDALD_CONVERSION(int2float, int, float, cudaRoundNearest)
#endif

#ifdef CUDALD_WANTS_uint2float
CUDALD_CONVERSION(uint2float, unsigned, float, cudaRoundNearest)
#endif
