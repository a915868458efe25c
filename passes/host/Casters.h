// Converts between MLIR's C handles and the objects of its Python bindings.
//
// Upstream's PybindAdaptors.h does the same, but imports a module and looks up
// a class for every object. Passes make millions of these conversions.

#ifndef BATON_HOST_CASTERS_H
#define BATON_HOST_CASTERS_H

#include "pybind11/stl.h"

#include "mlir-c/Bindings/Python/Interop.h"

namespace baton {

/// The capsule that holds the handle of a bindings' object, or else null.
inline pybind11::object capsuleOf(pybind11::handle object) {
  static PyObject *name = PyUnicode_InternFromString(MLIR_PYTHON_CAPI_PTR_ATTR);
  PyObject *capsule = PyObject_GetAttr(object.ptr(), name);
  return pybind11::reinterpret_steal<pybind11::object>(capsule);
}

/// The function that wraps a capsule in an object of a class of `mlir.ir`.
inline pybind11::handle factoryOf(const char *className) {
  auto module = pybind11::module_::import(MAKE_MLIR_PYTHON_QUALNAME("ir"));
  pybind11::object factory =
      module.attr(className).attr(MLIR_PYTHON_CAPI_FACTORY_ATTR);
  return factory.release();
}

} // namespace baton

#define BATON_DEFINE_CASTER(Class)                                             \
  template <>                                                                  \
  struct pybind11::detail::type_caster<Mlir##Class> {                          \
    PYBIND11_TYPE_CASTER(Mlir##Class, const_name(#Class));                     \
                                                                               \
    bool load(handle source, bool) {                                           \
      if (object capsule = baton::capsuleOf(source))                           \
        value = mlirPythonCapsuleTo##Class(capsule.ptr());                     \
      bool isLoaded = !PyErr_Occurred();                                       \
      PyErr_Clear();                                                           \
      return isLoaded;                                                         \
    }                                                                          \
                                                                               \
    static handle cast(Mlir##Class source, return_value_policy, handle) {      \
      /* Not a guarded static: the import may give up the GIL. */              \
      static handle factory;                                                   \
      if (!factory)                                                            \
        factory = baton::factoryOf(#Class);                                    \
      auto capsule =                                                           \
          reinterpret_steal<object>(mlirPython##Class##ToCapsule(source));     \
      object made = factory(capsule);                                          \
      if constexpr (std::is_same_v<Mlir##Class, MlirAttribute>)                \
        made = made.attr(MLIR_PYTHON_MAYBE_DOWNCAST_ATTR)();                   \
      return made.release();                                                   \
    }                                                                          \
  }

BATON_DEFINE_CASTER(Attribute);
BATON_DEFINE_CASTER(Block);
BATON_DEFINE_CASTER(DialectRegistry);
BATON_DEFINE_CASTER(Location);
BATON_DEFINE_CASTER(Operation);
BATON_DEFINE_CASTER(Type);
BATON_DEFINE_CASTER(Value);

#undef BATON_DEFINE_CASTER

#endif // BATON_HOST_CASTERS_H
