/* Shuffles and votes without _sync took place among the threads that were active. A full mask
   would wait for threads that took another branch, and never end. */

/* The toolkit still declares __any, __all and __ballot, so cudald leads their calls here. */
static __device__ inline int cudald__any(int vote) { return __any_sync(__activemask(), vote); }
static __device__ inline int cudald__all(int vote) { return __all_sync(__activemask(), vote); }
static __device__ inline unsigned cudald__ballot(int vote) {
    return __ballot_sync(__activemask(), vote);
}

#define CUDALD_SHUFFLE_OF(T, Result, name, Lane) \
    static __device__ __forceinline__ Result name(T value, Lane lane, int width = 32) { \
        return name##_sync(__activemask(), value, lane, width); \
    }

/* A source's own template calls the overloads for int and float, which every toolkit had, so those
   two must win over it. For other types, the source's own overloads must win over this template. */
#define CUDALD_SHUFFLE(name, Lane) \
    CUDALD_SHUFFLE_OF(int, int, name, Lane) \
    CUDALD_SHUFFLE_OF(float, float, name, Lane) \
    template <class T> CUDALD_SHUFFLE_OF(T, __decltype(name##_sync(0u, *(T *)0, 0)), name, Lane)

CUDALD_SHUFFLE(__shfl, int)
CUDALD_SHUFFLE(__shfl_up, unsigned)
CUDALD_SHUFFLE(__shfl_down, unsigned)
CUDALD_SHUFFLE(__shfl_xor, int)
