#include "recorder/adapters/python/api.hpp"

#include <dlfcn.h>

#include <string>

#include "recorder/probe/journal.hpp"

namespace halfdone::python {

namespace {

void* (*thread_state)() = nullptr;
Object* (*call_through_slot)(void*, Object*, Object* const*, std::intptr_t, Object*) = nullptr;

// In 3.10 this is an inline function of the headers.
Object* vectorcall_on_oldest(Object* callable, Object* const* arguments, std::size_t count,
                             Object* keywords) {
  constexpr unsigned long kHasVectorcall = 1UL << 11;
  const Type& type = *callable->type;
  const Vectorcall direct = (type.flags & kHasVectorcall) != 0
                                ? *reinterpret_cast<Vectorcall*>(reinterpret_cast<char*>(callable) +
                                                                 type.vectorcall_offset)
                                : nullptr;
  return direct != nullptr
             ? direct(callable, arguments, count, keywords)
             : call_through_slot(thread_state(), callable, arguments,
                                 static_cast<std::intptr_t>(count & INTPTR_MAX), keywords);
}

}  // namespace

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
  if (dlsym(RTLD_DEFAULT, "PyObject_Vectorcall") != nullptr) {
    load(PyObject_Vectorcall, "PyObject_Vectorcall");
  } else {
    load(thread_state, "PyThreadState_Get");
    load(call_through_slot, "_PyObject_MakeTpCall");
    PyObject_Vectorcall = vectorcall_on_oldest;
  }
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
  Object* result = PyObject_Vectorcall(function, arguments, count, nullptr);
  if (result == nullptr) {
    Object* parts[3] = {};
    PyErr_Fetch(&parts[0], &parts[1], &parts[2]);
    const Ref owned[] = {Ref(parts[0]), Ref(parts[1]), Ref(parts[2])};
    const Ref description(PyObject_Repr(parts[1]));
    probe::journal::notice(NoticeKind::unfollowed, std::string("the asyncio adapter failed: ") +
                                                       text_of(description.get()));
  }
  return Ref(result);
}

}  // namespace halfdone::python
