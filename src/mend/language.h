/* These macros hide the differences between C and C++. */
#ifndef CUDALD_LANGUAGE_H
#define CUDALD_LANGUAGE_H

#ifndef CUDALD_FUNCTION
#define CUDALD_FUNCTION static __inline__ __attribute__((unused))
#endif

/* A function's old form is an overload in C++. In C it has a name of its own, and macros that
   cudald makes from its table lead the calls there. */
#ifdef __cplusplus
#define CUDALD_OLD(name) name
#define CUDALD_DEFAULT(value) = value
/* A source may include CUDA's headers inside extern "C". */
#define CUDALD_BEGIN extern "C++" {
#define CUDALD_END }
#else
#define CUDALD_OLD(name) cudald_old_##name
#define CUDALD_DEFAULT(value)
#define CUDALD_FIRST_SIX(function, a, b, c, d, e, f, ...) function(a, b, c, d, e, f)
#define CUDALD_BEGIN
#define CUDALD_END
#endif

/* Takes the parentheses off a list. */
#define CUDALD_LIST(...) __VA_ARGS__

/* A template loses to a plain function with the same parameters, should the project have one. */
#if defined __cplusplus && __cplusplus >= 201103L
#define CUDALD_OVERLOAD template <class = void> static inline
#else
#define CUDALD_OVERLOAD static __inline__ __attribute__((unused))
#endif

#endif
