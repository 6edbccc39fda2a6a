/* cudald passes each access to an array that lanes share through this function. A class has no
   volatile operators, so an element of such a type stays as it is. */
template <class T> __host__ __device__ inline T &cudald_volatile(T &element) { return element; }
template <class T> __host__ __device__ inline const T &cudald_volatile(const T &element) { return element; }

#define CUDALD_VOLATILE(T) \
    __host__ __device__ inline volatile T &cudald_volatile(T &element) { return element; }
#define CUDALD_VOLATILE_INTEGERS(T) CUDALD_VOLATILE(signed T) CUDALD_VOLATILE(unsigned T)

CUDALD_VOLATILE(bool)
CUDALD_VOLATILE(char)
CUDALD_VOLATILE_INTEGERS(char)
CUDALD_VOLATILE_INTEGERS(short)
CUDALD_VOLATILE_INTEGERS(int)
CUDALD_VOLATILE_INTEGERS(long)
CUDALD_VOLATILE_INTEGERS(long long)
CUDALD_VOLATILE(float)
CUDALD_VOLATILE(double)
