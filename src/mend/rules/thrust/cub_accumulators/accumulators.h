/* CUB 1.x added up values in the type of the input or of the output. Later releases add in the type that the
   operator gives. cudald wraps the output of each call in one of these functions, so that the compiler refuses a
   call whose result depends on the release. */
#pragma GCC system_header

#include <iterator>
#include <type_traits>

template <class Iterator> using cudald_value_t = typename ::std::remove_cv<
    typename ::std::iterator_traits<typename ::std::decay<Iterator>::type>::value_type>::type;

template <class In, class Out> using cudald_is_same_t =
    ::std::integral_constant<bool, ::std::is_same<In, Out>::value || ::std::is_void<Out>::value>;

/* A number that is not promoted in a sum, and that goes into a type which holds it, gives one result in all releases. */
template <class In, class Out, bool = ::std::is_arithmetic<In>::value && ::std::is_arithmetic<Out>::value>
struct cudald_widens : ::std::false_type {};
template <class In, class Out> struct cudald_widens<In, Out, true>
    : ::std::integral_constant<bool, sizeof(In) >= sizeof(int) && ::std::is_same<decltype(In() + Out()), Out>::value> {};

/* This function is for the calls that take an operator of the caller's. */
template <class Input, class Output> Output &&cudald_same_as(Output &&output) {
    static_assert(cudald_is_same_t<cudald_value_t<Input>, cudald_value_t<Output>>::value,
                  "cudald: other accumulators than those of CUB 1.x");
    return static_cast<Output &&>(output);
}

template <class Input, class Output> Output &&cudald_as_wide_as(Output &&output) {
    typedef cudald_value_t<Input> In;
    typedef cudald_value_t<Output> Out;
    static_assert(cudald_is_same_t<In, Out>::value || cudald_widens<In, Out>::value,
                  "cudald: other accumulators than those of CUB 1.x");
    return static_cast<Output &&>(output);
}
