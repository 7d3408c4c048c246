// Finds where a KJ promise runs next. KJ has no hook for that, so this reads its nodes' members.
#pragma once

#include <kj/async.h>

#include <vector>

namespace halfdone::detail {

using KjNode = kj::_::PromiseNode;
using KjEvent = kj::_::Event;

// An explicit instantiation may name a private member.
template <typename Node, typename Member>
struct KjMember {
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif
  friend Member Node::* pointer_to(KjMember);
#pragma GCC diagnostic pop
};

template <typename Node, typename Member, Member Node::* kPointer>
struct KjExposure {
  friend Member Node::* pointer_to(KjMember<Node, Member> /*unused*/) { return kPointer; }
};

template struct KjExposure<kj::_::TransformPromiseNodeBase, kj::Own<KjNode>,
                           &kj::_::TransformPromiseNodeBase::dependency>;
template struct KjExposure<kj::_::TransformPromiseNodeBase, void*,
                           &kj::_::TransformPromiseNodeBase::continuationTracePtr>;
template struct KjExposure<kj::_::AttachmentPromiseNodeBase, kj::Own<KjNode>,
                           &kj::_::AttachmentPromiseNodeBase::dependency>;
template struct KjExposure<kj::_::EagerPromiseNodeBase, kj::Own<KjNode>,
                           &kj::_::EagerPromiseNodeBase::dependency>;
template struct KjExposure<kj::_::ChainPromiseNode, kj::Own<KjNode>,
                           &kj::_::ChainPromiseNode::inner>;
template struct KjExposure<KjEvent, kj::Maybe<kj::Own<KjEvent>>(), &KjEvent::fire>;

// Null unless `node` is a `Node` that has a dependency.
template <typename Node>
KjNode* dependency_as(KjNode* node) {
  auto* typed = dynamic_cast<Node*>(node);
  return typed != nullptr ? (typed->*pointer_to(KjMember<Node, kj::Own<KjNode>>{})).get() : nullptr;
}

// Runs the continuations that wait on `event`, as the event loop would.
inline void fire_now(KjEvent& event) {
  (event.*pointer_to(KjMember<KjEvent, kj::Maybe<kj::Own<KjEvent>>()>{}))();
}

struct KjWait {
  KjNode* awaited;
  KjEvent* continuation;  // null if the whole promise is done once `awaited` is
  // Of each function that was given to then(), outermost first. KJ's own trace has these too, but
  // crashes on a fork that has resolved.
  std::vector<const void*> code;
};

// Joins and forks count as one thing awaited. The owner of `promise` must have given it its self
// pointer: a chain then removes itself once it has fired, so every chain here has yet to.
inline KjWait innermost_wait(KjNode& promise) {
  KjWait wait{&promise, nullptr, {}};
  for (KjNode* node = &promise; node != nullptr;) {
    using Transform = kj::_::TransformPromiseNodeBase;
    KjNode* next = nullptr;
    if ((next = dependency_as<Transform>(node))) {
      wait.code.push_back(static_cast<Transform*>(node)->*pointer_to(KjMember<Transform, void*>{}));
    } else if ((next = dependency_as<kj::_::ChainPromiseNode>(node))) {
      wait.awaited = next;
      wait.continuation = static_cast<kj::_::ChainPromiseNode*>(node);
    } else if ((next = dependency_as<kj::_::EagerPromiseNodeBase>(node))) {
      wait.awaited = next;
      // Only this kind of cast reaches a protected base.
      wait.continuation = (KjEvent*)static_cast<kj::_::EagerPromiseNodeBase*>(node);
    } else {
      next = dependency_as<kj::_::AttachmentPromiseNodeBase>(node);
    }
    node = next;
  }
  return wait;
}

// Nothing more of `promise` runs until what it awaits is given an event again.
inline void hold_back(KjNode& promise) {
  const KjWait wait = innermost_wait(promise);
  if (wait.continuation != nullptr) {
    wait.continuation->disarm();
  }
  wait.awaited->onReady(nullptr);
}

}  // namespace halfdone::detail
