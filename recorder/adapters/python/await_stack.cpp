#include "recorder/adapters/python/await_stack.hpp"

#include <span>
#include <string>
#include <unordered_map>

#include "recorder/adapters/abi.h"
#include "recorder/probe/busy.hpp"
#include "recorder/probe/hash.hpp"

namespace halfdone::python {
namespace {

constexpr int kDeepest = 1000;
constexpr std::string_view kGlueFile = "<halfdone>";

struct Accessors {
  Name frame;
  Name awaited;
};

constinit Accessors of_coroutine{Name("cr_frame"), Name("cr_await")};
constinit Accessors of_generator{Name("gi_frame"), Name("gi_yieldfrom")};
constinit Accessors of_async_generator{Name("ag_frame"), Name("ag_await")};
constinit Name last_instruction("f_lasti");
constinit Name traces_lines("f_trace_lines");
constinit Name file_name("co_filename");
constinit Name qualified_name("co_qualname");
constinit Name plain_name("co_name");

// Which word of a generator or coroutine points at its current instruction, or 0 if none does.
std::size_t instruction_word = 0;

struct Cache {
  std::string standard_library;
  std::unordered_map<std::uint64_t, StackId> stacks;
};

Accessors* accessors_for(const Object* object) {
  return object->type == PyCoro_Type       ? &of_coroutine
         : object->type == PyGen_Type      ? &of_generator
         : object->type == PyAsyncGen_Type ? &of_async_generator
                                           : nullptr;
}

bool is_wrapper(const Object* object) {
  const std::string_view name = object->type->name;
  return name.starts_with("async_generator_a") || name == "coroutine_wrapper" ||
         name == "anext_awaitable" || name == "PendingCounter";
}

// The wrappers that `async for`, `__await__` and assert_cancel_safe make show what they wrap only
// to the collector.
Object* unwrap(Object* object) {
  while (object != nullptr && accessors_for(object) == nullptr) {
    Object* inner = nullptr;
    if (is_wrapper(object)) {
      const Visit take_first = [](Object* held, void* found) {
        *static_cast<Object**>(found) = held;
        return 1;
      };
      object->type->traverse(object, take_first, static_cast<void*>(&inner));
    }
    object = inner;
  }
  return object;
}

// Outermost first. `visit` returns whether to go on.
template <typename Visitor>
void for_each_link(Object* coroutine, Visitor visit) {
  Ref awaited;
  Object* link = unwrap(coroutine);
  for (int depth = 0; link != nullptr && depth < kDeepest && visit(link); ++depth) {
    awaited = accessors_for(link)->awaited.of(link);
    link = unwrap(awaited.get());
  }
}

template <typename Visitor>
void for_each_frame(Object* coroutine, Visitor visit) {
  for_each_link(coroutine, [&](Object* link) {
    const Ref frame = accessors_for(link)->frame.of(link);
    if (frame) {
      visit(link, frame.get());
    }
    return static_cast<bool>(frame);
  });
}

std::uintptr_t word_at(const Object* object, std::size_t index) {
  return reinterpret_cast<const std::uintptr_t*>(object)[index];
}

// Stands for the code and the instruction at which it waits.
std::uint64_t position_of(Object* link) {
  if (instruction_word != 0) {
    return word_at(link, instruction_word);
  }
  const Ref frame = accessors_for(link)->frame.of(link);
  return frame
             ? probe::mix(reinterpret_cast<std::uintptr_t>(Ref(PyFrame_GetCode(frame.get())).get()),
                          PyLong_AsLong(last_instruction.of(frame.get()).get()))
             : 0;
}

Origin origin_of(std::string_view file) {
  for (const std::string_view packages : {"/site-packages/", "/dist-packages/"}) {
    if (const std::size_t at = file.rfind(packages); at != file.npos) {
      const std::string_view package = file.substr(at + packages.size());
      return package.starts_with("trio/") || package.starts_with("uvloop/") ? Origin::runtime
                                                                            : Origin::library;
    }
  }
  return file.starts_with("<frozen ") || file == kGlueFile ||
                 file.ends_with("/halfdone/cancel_safety.py") ||
                 file.ends_with("/halfdone/loops.py") ||
                 file.starts_with(probe::immortal<Cache>().standard_library)
             ? Origin::runtime
             : Origin::program;
}

}  // namespace

void set_standard_library(std::string_view folder) {
  probe::immortal<Cache>().standard_library = std::string(folder) + '/';
}

std::uint8_t origin_of_code(Object* code) {
  return static_cast<std::uint8_t>(origin_of(text_of(file_name.of(code).get())));
}

std::string file_of_code(Object* code) { return text_of(file_name.of(code).get()); }

StackId stack_with(StackId caller, Object* code, int line) {
  const Ref file = file_name.of(code);
  Ref function = qualified_name.of(code);
  if (!function) {
    function = plain_name.of(code);
  }
  const char* path = text_of(file.get());
  if (path == kGlueFile) {
    return caller;
  }
  return halfdone_stack(caller, path, line, text_of(function.get()),
                        static_cast<std::uint8_t>(origin_of(path)));
}

void learn_frame_layout(Object* suspended, Object* code, long code_size) {
  const auto start = reinterpret_cast<std::uintptr_t>(code);
  const auto size = static_cast<std::size_t>(suspended->type->basic_size);
  for (std::size_t index = 0; index < size / sizeof(std::uintptr_t); ++index) {
    const std::uintptr_t offset = word_at(suspended, index) - start;
    if (offset > sizeof(Object) &&
        offset < static_cast<std::size_t>(code->type->basic_size + code_size)) {
      instruction_word = index;
    }
  }
}

StackId await_stack(Object* coroutine) {
  auto& stacks = probe::immortal<Cache>().stacks;
  StackId stack = 0;
  for_each_link(coroutine, [&](Object* link) {
    const std::uint64_t key = probe::mix(position_of(link), stack);
    if (const auto known = stacks.find(key); known != stacks.end()) [[likely]] {
      stack = known->second;
      return true;
    }
    const Ref frame = accessors_for(link)->frame.of(link);
    if (frame) {
      // The code is kept, so that no other can come to have its address.
      stack = stacks[key] =
          stack_with(stack, PyFrame_GetCode(frame.get()), PyFrame_GetLineNumber(frame.get()));
    }
    return static_cast<bool>(frame);
  });
  return stack;
}

Object* await_links(Object* coroutine) {
  Object* links = PyList_New(0);
  for_each_frame(coroutine, [&](Object* link, Object* /*frame*/) { PyList_Append(links, link); });
  return links;
}

bool replace_reference(Object* holder, std::size_t size, Object* old, Object* replacement,
                       int nth) {
  const std::span words(reinterpret_cast<Object**>(holder), size / sizeof(Object*));
  for (Object*& word : words.subspan(sizeof(Object) / sizeof(Object*))) {
    if (word == old && nth-- == 0) {
      Py_IncRef(replacement);
      Py_DecRef(std::exchange(word, replacement));
      return true;
    }
  }
  return false;
}

void mark_frames(Object* coroutine) {
  for_each_frame(coroutine, [](Object* /*link*/, Object* frame) {
    PyObject_SetAttr(frame, traces_lines.get(), false_object);
  });
}

bool holds_exception(Object* coroutine, Type* type) {
  const Visit is_of_type = [](Object* held, void* wanted) {
    return PyType_IsSubtype(held->type, static_cast<Type*>(wanted));
  };
  bool found = false;
  for_each_frame(coroutine, [&](Object* link, Object* frame) {
    found = found || link->type->traverse(link, is_of_type, type) != 0 ||
            frame->type->traverse(frame, is_of_type, type) != 0;
  });
  return found;
}

}  // namespace halfdone::python
