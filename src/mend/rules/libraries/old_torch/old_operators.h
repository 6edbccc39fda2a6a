/* Gives ATen's operators the meaning that they had before torch 1.5. Dividing integers truncated then, and
   zeros_like, clone, exp and similar operators always made a contiguous tensor, which old kernels rely on.

   All spellings of an operator end in one function of libtorch's, such as at::_ops::clone::call. This header defines
   those functions itself, so every object of the extension calls them. They are hidden from torch. */
#pragma GCC system_header
#include <c10/macros/Macros.h>

/* A member of an exported struct cannot be hidden, so the operators are declared without their export. */
#pragma push_macro("TORCH_API")
#undef TORCH_API
#define TORCH_API
#include <ATen/Operators.h>
#pragma pop_macro("TORCH_API")

#include <ATen/ATen.h>
#include <ATen/core/dispatch/Dispatcher.h>

namespace cudald {
/* Calls the operator as libtorch's own function does. */
template <class Operator, class... Arguments>
decltype(auto) dispatch(const char *name, const char *overload, Arguments &&...arguments) {
    static auto found = c10::Dispatcher::singleton().findSchemaOrThrow(name, overload).typed<typename Operator::schema>();
    return found.call(std::forward<Arguments>(arguments)...);
}

inline bool is_integer(const at::Tensor &tensor) { return c10::isIntegralType(tensor.scalar_type(), false); }
inline bool is_integer(const at::Scalar &scalar) { return scalar.isIntegral(false); }

/* Leaves alone a result whose format the caller has asked for, and a tensor that `to` has returned unchanged. */
inline at::Tensor contiguous(at::Tensor result, const at::Tensor &source, bool has_format) {
    return has_format || result.layout() != at::kStrided || result.is_same(source) ? result : result.contiguous();
}

/* Optional<T> is c10::optional<T> up to torch 2.1, and std::optional<T> afterwards. */
template <class T, template <class> class Wrapper> Wrapper<T> rewrapped(Wrapper<at::MemoryFormat>);
template <class T> using Optional = decltype(rewrapped<T>(at::TensorOptions().memory_format_opt()));
}

#define CUDALD_OPERATOR(Result, Operator) \
    __attribute__((weak, visibility("hidden"))) Result at::_ops::Operator::call
#define CUDALD_DISPATCH(Operator, name, overload, ...) \
    ::cudald::dispatch<at::_ops::Operator>("aten::" name, overload, __VA_ARGS__)

#define CUDALD_DIVISION(Operator, name, Result, Self, Other) \
    CUDALD_OPERATOR(Result, Operator)(Self self, const at::Other &other) { \
        if (::cudald::is_integer(self) && ::cudald::is_integer(other)) \
            return at::_ops::Operator##_mode::call(self, other, "trunc"); \
        return CUDALD_DISPATCH(Operator, name, #Other, self, other); \
    }
CUDALD_DIVISION(div_Tensor, "div", at::Tensor, const at::Tensor &, Tensor)
CUDALD_DIVISION(div_Scalar, "div", at::Tensor, const at::Tensor &, Scalar)
CUDALD_DIVISION(div__Tensor, "div_", at::Tensor &, at::Tensor &, Tensor)
CUDALD_DIVISION(div__Scalar, "div_", at::Tensor &, at::Tensor &, Scalar)

CUDALD_OPERATOR(at::Tensor &, div_out)(const at::Tensor &self, const at::Tensor &other, at::Tensor &out) {
    if (::cudald::is_integer(self) && ::cudald::is_integer(other)) return at::div_out(out, self, other, "trunc");
    return CUDALD_DISPATCH(div_out, "div", "out", self, other, out);
}

#define CUDALD_OPTIONS \
    ::cudald::Optional<at::ScalarType> type, ::cudald::Optional<at::Layout> layout, \
    ::cudald::Optional<at::Device> device, ::cudald::Optional<bool> is_pinned
#define CUDALD_UNPACK(...) __VA_ARGS__

#define CUDALD_CONTIGUOUS(Operator, name, overload, parameters, ...) \
    CUDALD_OPERATOR(at::Tensor, Operator)(CUDALD_UNPACK parameters, ::cudald::Optional<at::MemoryFormat> format) { \
        return ::cudald::contiguous(CUDALD_DISPATCH(Operator, name, overload, __VA_ARGS__, format), self, \
                                    format.has_value()); \
    }
#define CUDALD_LIKE(Operator) \
    CUDALD_CONTIGUOUS(Operator, #Operator, "", (const at::Tensor &self, CUDALD_OPTIONS), \
                      self, type, layout, device, is_pinned)
CUDALD_LIKE(empty_like)
CUDALD_LIKE(zeros_like)
CUDALD_LIKE(ones_like)
CUDALD_LIKE(rand_like)
CUDALD_LIKE(randn_like)
CUDALD_CONTIGUOUS(full_like, "full_like", "", (const at::Tensor &self, const at::Scalar &value, CUDALD_OPTIONS),
                  self, value, type, layout, device, is_pinned)
CUDALD_CONTIGUOUS(clone, "clone", "", (const at::Tensor &self), self)
CUDALD_CONTIGUOUS(to_dtype_layout, "to", "dtype_layout", (const at::Tensor &self, CUDALD_OPTIONS, bool async, bool copy),
                  self, type, layout, device, is_pinned, async, copy)
CUDALD_CONTIGUOUS(to_device, "to", "device",
                  (const at::Tensor &self, at::Device device, at::ScalarType type, bool async, bool copy),
                  self, device, type, async, copy)
CUDALD_CONTIGUOUS(to_dtype, "to", "dtype", (const at::Tensor &self, at::ScalarType type, bool async, bool copy),
                  self, type, async, copy)
CUDALD_CONTIGUOUS(to_other, "to", "other", (const at::Tensor &self, const at::Tensor &other, bool async, bool copy),
                  self, other, async, copy)

#define CUDALD_UNARY(Operator) \
    CUDALD_OPERATOR(at::Tensor, Operator)(const at::Tensor &self) { \
        return ::cudald::contiguous(CUDALD_DISPATCH(Operator, #Operator, "", self), self, false); \
    }
CUDALD_UNARY(abs) CUDALD_UNARY(acos) CUDALD_UNARY(asin) CUDALD_UNARY(atan) CUDALD_UNARY(ceil)
CUDALD_UNARY(cos) CUDALD_UNARY(cosh) CUDALD_UNARY(erf) CUDALD_UNARY(exp) CUDALD_UNARY(expm1)
CUDALD_UNARY(floor) CUDALD_UNARY(frac) CUDALD_UNARY(log) CUDALD_UNARY(log10) CUDALD_UNARY(log1p)
CUDALD_UNARY(log2) CUDALD_UNARY(neg) CUDALD_UNARY(reciprocal) CUDALD_UNARY(round) CUDALD_UNARY(rsqrt)
CUDALD_UNARY(sigmoid) CUDALD_UNARY(sign) CUDALD_UNARY(sin) CUDALD_UNARY(sinh) CUDALD_UNARY(sqrt)
CUDALD_UNARY(tan) CUDALD_UNARY(tanh) CUDALD_UNARY(trunc)

#define CUDALD_COMPARISON_WITH(Operator, Other) \
    CUDALD_OPERATOR(at::Tensor, Operator##_##Other)(const at::Tensor &self, const at::Other &other) { \
        return ::cudald::contiguous(CUDALD_DISPATCH(Operator##_##Other, #Operator, #Other, self, other), self, false); \
    }
#define CUDALD_COMPARISON(Operator) CUDALD_COMPARISON_WITH(Operator, Scalar) CUDALD_COMPARISON_WITH(Operator, Tensor)
CUDALD_COMPARISON(eq) CUDALD_COMPARISON(ne) CUDALD_COMPARISON(lt)
CUDALD_COMPARISON(le) CUDALD_COMPARISON(gt) CUDALD_COMPARISON(ge)

CUDALD_OPERATOR(at::Tensor, type_as)(const at::Tensor &self, const at::Tensor &other) {
    return ::cudald::contiguous(CUDALD_DISPATCH(type_as, "type_as", "", self, other), self, false);
}

CUDALD_OPERATOR(at::Tensor, clamp)(const at::Tensor &self, const ::cudald::Optional<at::Scalar> &least,
                                   const ::cudald::Optional<at::Scalar> &most) {
    return ::cudald::contiguous(CUDALD_DISPATCH(clamp, "clamp", "", self, least, most), self, false);
}

/* Without a type, `full` made floats. It now takes the type of its value. */
CUDALD_OPERATOR(at::Tensor, full)(c10::SymIntArrayRef size, const at::Scalar &value, CUDALD_OPTIONS) {
    if (!type.has_value()) type = c10::get_default_dtype_as_scalartype();
    return CUDALD_DISPATCH(full, "full", "", size, value, type, layout, device, is_pinned);
}
