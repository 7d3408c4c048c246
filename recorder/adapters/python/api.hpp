#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

// The part of CPython's C API that the adapter uses. It is found at run time, and the layouts are
// those that 3.10 and later share, so one build serves every version and needs no Python headers.
namespace halfdone::python {

struct Type;

struct Object {
  std::intptr_t references;
  Type* type;
};

using Visit = int (*)(Object*, void*);
using Vectorcall = Object* (*)(Object*, Object* const*, std::size_t, Object*);
using Initialiser = int (*)(Object*, Object*, Object*);

struct Type : Object {
  std::intptr_t size;
  const char* name;
  std::intptr_t basic_size;
  void* before_vectorcall_offset[2];
  std::intptr_t vectorcall_offset;
  void* before_await[2];
  Object* (**await)(Object*);  // the first of its asynchronous methods
  void* before_hash[4];
  std::intptr_t (*hash)(Object*);
  void* before_flags[5];
  unsigned long flags;
  const char* doc;
  int (*traverse)(Object*, Visit, void*);
  void* before_dict[9];
  Object* dict;
  Object* (*descriptor_get)(Object* descriptor, Object* owner, Object* type);
  void* before_init[2];
  Initialiser init;
};

struct MethodDef {
  const char* name;
  Object* (*function)(Object* self, Object* const* arguments, std::intptr_t count);
  int flags = 0x80;  // METH_FASTCALL
  const char* doc = nullptr;
};

struct BuiltinMethod : Object {
  const MethodDef* definition;
  Object* self;
};

struct BoundMethod : Object {
  Object* function;
  Object* self;
};

struct Allocator {
  void* context;
  void* allocate[3];
  void (*release)(void* context, void* memory);
};

#define HALFDONE_PYTHON_FUNCTIONS(F)                                                       \
  F(Py_AddPendingCall, int, int (*)(void*), void*)                                         \
  F(Py_BuildValue, Object*, const char*, ...)                                              \
  F(Py_CompileString, Object*, const char*, const char*, int)                              \
  F(Py_DecRef, void, Object*)                                                              \
  F(Py_GetVersion, const char*, void)                                                      \
  F(Py_IncRef, void, Object*)                                                              \
  F(Py_IsInitialized, int, void)                                                           \
  F(PyBytes_AsString, const char*, Object*)                                                \
  F(PyBytes_Size, std::intptr_t, Object*)                                                  \
  F(PyCapsule_GetPointer, void*, Object*, const char*)                                     \
  F(PyCFunction_NewEx, Object*, const MethodDef*, Object*, Object*)                        \
  F(PyDict_GetItemString, Object*, Object*, const char*)                                   \
  F(PyDict_New, Object*, void)                                                             \
  F(PyDict_SetItemString, int, Object*, const char*, Object*)                              \
  F(PyErr_Clear, void, void)                                                               \
  F(PyErr_Fetch, void, Object**, Object**, Object**)                                       \
  F(PyErr_Restore, void, Object*, Object*, Object*)                                        \
  F(PyEval_EvalCode, Object*, Object*, Object*, Object*)                                   \
  F(PyEval_GetBuiltins, Object*, void)                                                     \
  F(PyEval_GetFrame, Object*, void)                                                        \
  F(PyEval_RestoreThread, void, void*)                                                     \
  F(PyEval_SaveThread, void*, void)                                                        \
  F(PyEval_SetProfile, void, int (*)(Object*, Object*, int, Object*), Object*)             \
  F(PyFloat_AsDouble, double, Object*)                                                     \
  F(PyFrame_GetBack, Object*, Object*)                                                     \
  F(PyFrame_GetCode, Object*, Object*)                                                     \
  F(PyFrame_GetLineNumber, int, Object*)                                                   \
  F(PyGILState_Ensure, int, void)                                                          \
  F(PyGILState_Release, void, int)                                                         \
  F(PyList_Append, int, Object*, Object*)                                                  \
  F(PyList_New, Object*, std::intptr_t)                                                    \
  F(PyLong_AsLong, long, Object*)                                                          \
  F(PyLong_FromLong, Object*, long)                                                        \
  F(PyMem_GetAllocator, void, int, Allocator*)                                             \
  F(PyMem_SetAllocator, void, int, Allocator*)                                             \
  F(PyMethod_New, Object*, Object*, Object*)                                               \
  F(PyObject_Call, Object*, Object*, Object*, Object*)                                     \
  F(PyObject_GetAttr, Object*, Object*, Object*)                                           \
  F(PyObject_Hash, std::intptr_t, Object*)                                                 \
  F(_PyObject_MakeTpCall, Object*, void*, Object*, Object* const*, std::intptr_t, Object*) \
  F(PyObject_Repr, Object*, Object*)                                                       \
  F(PyObject_SetAttr, int, Object*, Object*, Object*)                                      \
  F(PyThreadState_Get, void*, void)                                                        \
  F(PyTuple_GetItem, Object*, Object*, std::intptr_t)                                      \
  F(PyType_FromSpec, Type*, const void*)                                                   \
  F(PyType_GenericAlloc, Object*, Type*, std::intptr_t)                                    \
  F(PyType_IsSubtype, int, Type*, Type*)                                                   \
  F(PyType_Modified, void, Type*)                                                          \
  F(PyUnicode_AsUTF8, const char*, Object*)                                                \
  F(PyUnicode_DecodeFSDefault, Object*, const char*)                                       \
  F(PyUnicode_InternFromString, Object*, const char*)                                      \
  F(PyVectorcall_Call, Object*, Object*, Object*, Object*)

#define HALFDONE_PYTHON_TYPES(T) \
  T(PyAsyncGen_Type)             \
  T(PyBaseObject_Type)           \
  T(PyCFunction_Type)            \
  T(PyCoro_Type)                 \
  T(PyGen_Type)                  \
  T(PyMethod_Type)               \
  T(PyType_Type)

// NOLINTBEGIN(bugprone-macro-parentheses)
#define HALFDONE_DECLARE_FUNCTION(name, result, ...) inline result (*name)(__VA_ARGS__) = nullptr;
#define HALFDONE_DECLARE_TYPE(name) inline Type* name = nullptr;
// NOLINTEND(bugprone-macro-parentheses)
HALFDONE_PYTHON_FUNCTIONS(HALFDONE_DECLARE_FUNCTION)
HALFDONE_PYTHON_TYPES(HALFDONE_DECLARE_TYPE)

Object* call_with_tuple(Object* callable, Object* const* arguments, std::size_t count,
                        Object* keywords);

// PyObject_Vectorcall, which 3.10 has only in its headers.
inline Object* vectorcall(Object* callable, Object* const* arguments, std::size_t count,
                          Object* keywords) {
  constexpr unsigned long kHasVectorcall = 1UL << 11;
  const Type& type = *callable->type;
  const Vectorcall direct = (type.flags & kHasVectorcall) != 0
                                ? *reinterpret_cast<Vectorcall*>(reinterpret_cast<char*>(callable) +
                                                                 type.vectorcall_offset)
                                : nullptr;
  return direct != nullptr ? direct(callable, arguments, count, keywords)
                           : call_with_tuple(callable, arguments, count, keywords);
}

inline Object* none = nullptr;
inline Object* true_object = nullptr;
inline Object* false_object = nullptr;

// Returns the name of the first symbol that is missing, or null.
const char* load_api();

// An owned reference. It is null where a call failed, and the error is then cleared: the adapter
// must never raise in the program.
class Ref {
 public:
  Ref() = default;
  explicit Ref(Object* owned) : object_(owned) {
    if (owned == nullptr) {
      PyErr_Clear();
    }
  }
  static Ref share(Object* borrowed) {
    Ref ref;
    ref.object_ = borrowed;
    if (borrowed != nullptr) {
      Py_IncRef(borrowed);
    }
    return ref;
  }
  Ref(Ref&& other) noexcept : object_(other.release()) {}
  Ref& operator=(Ref&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr) {
      Py_DecRef(object_);
    }
  }

  [[nodiscard]] Object* get() const { return object_; }
  Object* release() { return std::exchange(object_, nullptr); }
  // Neither null nor None.
  explicit operator bool() const { return object_ != nullptr && object_ != none; }

 private:
  Object* object_ = nullptr;
};

// An attribute's name, interned on first use.
class Name {
 public:
  constexpr explicit Name(const char* text) : text_(text) {}
  Object* get() {
    if (interned_ == nullptr) [[unlikely]] {
      interned_ = PyUnicode_InternFromString(text_);
    }
    return interned_;
  }
  Ref of(Object* owner) {
    if (owner != nullptr && owner->type == owner_type_ && field_ != nullptr) [[likely]] {
      return Ref(field_->type->descriptor_get(field_, owner, owner_type_));
    }
    return look_up(owner);
  }

 private:
  Ref look_up(Object* owner);

  const char* text_;
  Object* interned_ = nullptr;
  // The descriptor of the first type that was asked, if the attribute is a field of it.
  Type* owner_type_ = nullptr;
  Object* field_ = nullptr;
};

// Sets the error in flight aside while the adapter does its own work.
class ErrorStash {
 public:
  explicit ErrorStash(bool raised) {
    if (raised) {
      PyErr_Fetch(&type_, &value_, &traceback_);
    }
  }
  ~ErrorStash() {
    if (type_ != nullptr) {
      PyErr_Restore(type_, value_, traceback_);
    }
  }
  ErrorStash(const ErrorStash&) = delete;
  ErrorStash& operator=(const ErrorStash&) = delete;

 private:
  Object* type_ = nullptr;
  Object* value_ = nullptr;
  Object* traceback_ = nullptr;
};

// "?" for anything but a string that UTF-8 can encode.
const char* text_of(Object* string);

inline Object* new_none() { return Ref::share(none).release(); }

// Of a dict, and for good.
inline Object* kept_item(Object* dict, const char* key) {
  return Ref::share(PyDict_GetItemString(dict, key)).release();
}

// Calls a function of the glue. An error becomes a notice.
Ref call_glue(Object* function, Object* const* arguments, std::size_t count);

}  // namespace halfdone::python
