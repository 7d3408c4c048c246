#include "recorder/adapters/python/hook.hpp"

namespace halfdone::python {
namespace {

Object* bind(Object* self, Object* instance, Object* /*owner*/) {
  return instance == nullptr || instance == none ? Ref::share(self).release()
                                                 : PyMethod_New(self, instance);
}

Object* get_attribute(Object* self, Object* name) {
  return PyObject_GetAttr(static_cast<Hook*>(self)->original, name);
}

Type* make_type() {
  struct Member {
    const char* name;
    int type;
    std::intptr_t offset;
    int flags;
    const char* doc;
  };
  struct Slot {
    int id;
    const void* value;
  };
  constexpr int kSizeMember = 19;
  constexpr int kReadOnly = 1;
  constexpr int kCall = 50;
  constexpr int kDescriptorGet = 54;
  constexpr int kGetAttribute = 58;
  constexpr int kMembers = 72;
  constexpr unsigned kImmutableVectorcallMethod = (1U << 8) | (1U << 11) | (1U << 17);
  static const Member members[] = {{"__vectorcalloffset__", kSizeMember, sizeof(Object), kReadOnly},
                                   {}};
  const Slot slots[] = {{kCall, reinterpret_cast<void*>(PyVectorcall_Call)},
                        {kDescriptorGet, reinterpret_cast<void*>(bind)},
                        {kGetAttribute, reinterpret_cast<void*>(get_attribute)},
                        {kMembers, members},
                        {}};
  const struct {
    const char* name;
    int size;
    int item_size;
    unsigned flags;
    const Slot* slots;
  } specification{"halfdone.hook", sizeof(Hook), 0, kImmutableVectorcallMethod, slots};
  return PyType_FromSpec(&specification);
}

}  // namespace

Object* make_hook(Object* original, Vectorcall entry, Object* observer) {
  static Type* const type = make_type();
  auto* hook = static_cast<Hook*>(PyType_GenericAlloc(type, 0));
  hook->entry = entry;
  hook->original = Ref::share(original).release();
  hook->observer = Ref::share(observer).release();
  return hook;
}

void hook_method(Object* type, const char* name, Vectorcall entry, Object* observer) {
  Object* dict = static_cast<Type*>(type)->dict;
  if (Object* original = PyDict_GetItemString(dict, name)) {
    const Ref hook(make_hook(original, entry, observer));
    PyDict_SetItemString(dict, name, hook.get());
    PyType_Modified(static_cast<Type*>(type));
  }
}

}  // namespace halfdone::python
