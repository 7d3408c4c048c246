#include "recorder/adapters/python/api.hpp"

#include <dlfcn.h>

#include <string>

#include "recorder/probe/journal.hpp"

namespace halfdone::python {

Object* call_with_tuple(Object* callable, Object* const* arguments, std::size_t count,
                        Object* keywords) {
  return _PyObject_MakeTpCall(PyThreadState_Get(), callable, arguments,
                              static_cast<std::intptr_t>(count & INTPTR_MAX), keywords);
}

const char* load_api() {
  const char* missing = nullptr;
  const auto load = [&]<typename T>(T& target, const char* name) {
    target = reinterpret_cast<T>(dlsym(RTLD_DEFAULT, name));
    missing = missing == nullptr && target == nullptr ? name : missing;
  };
#define HALFDONE_LOAD(name, ...) load(name, #name);
  HALFDONE_PYTHON_FUNCTIONS(HALFDONE_LOAD)
  HALFDONE_PYTHON_TYPES(HALFDONE_LOAD)
  load(none, "_Py_NoneStruct");
  load(true_object, "_Py_TrueStruct");
  load(false_object, "_Py_FalseStruct");
  return missing;
}

Ref Name::look_up(Object* owner) {
  if (owner == nullptr) {
    return {};
  }
  if (owner_type_ == nullptr) {
    owner_type_ = static_cast<Type*>(Ref::share(owner->type).release());
    Ref found(PyObject_GetAttr(owner_type_, get()));
    const std::string_view sort = found ? found.get()->type->name : "";
    field_ = sort == "member_descriptor" || sort == "getset_descriptor" ? found.release() : nullptr;
  }
  return Ref(PyObject_GetAttr(owner, get()));
}

const char* text_of(Object* string) {
  const char* text = string != nullptr ? PyUnicode_AsUTF8(string) : nullptr;
  if (text == nullptr) {
    PyErr_Clear();
    return "?";
  }
  return text;
}

Ref call_glue(Object* function, Object* const* arguments, std::size_t count) {
  Object* result = vectorcall(function, arguments, count, nullptr);
  if (result == nullptr) {
    Object* parts[3] = {};
    PyErr_Fetch(&parts[0], &parts[1], &parts[2]);
    const Ref owned[] = {Ref(parts[0]), Ref(parts[1]), Ref(parts[2])};
    const Ref description(PyObject_Repr(parts[1]));
    probe::journal::notice(NoticeKind::unfollowed,
                           std::string("the Python adapter failed: ") + text_of(description.get()));
  }
  return Ref(result);
}

}  // namespace halfdone::python
