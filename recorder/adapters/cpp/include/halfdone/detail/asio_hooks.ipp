// Puts the adapter into the Asio whose namespace is HALFDONE_ASIO. Included once for each.

namespace HALFDONE_ASIO {

template <typename, typename>
class awaitable;
template <typename>
struct use_awaitable_t;

namespace detail {

struct awaitable_thread_entry_point;
template <typename, typename>
class awaitable_frame;
template <typename, typename, typename>
class awaitable_async_op;
template <typename, typename>
class co_spawn_work_guard;

template <typename>
inline constexpr bool kIsOperationAwaiter = false;
template <typename Signature, typename Operation, typename Executor>
inline constexpr bool kIsOperationAwaiter<awaitable_async_op<Signature, Operation, Executor>> =
    true;

struct TypesForHalfdone {
  using Signal = cancellation_signal;
  using Slot = cancellation_slot;
  using SlotHandler = cancellation_handler_base;
  using CancellationType = cancellation_type_t;
  using EntryPoint = awaitable_thread_entry_point;
  template <typename T, typename Executor>
  using Awaitable = awaitable<T, Executor>;
  template <typename T, typename Executor>
  using Frame = awaitable_frame<T, Executor>;
  template <typename Executor>
  using WorkGuard = co_spawn_work_guard<Executor, void>;

  template <typename Awaiter>
  static constexpr bool kAwaitsOperation = kIsOperationAwaiter<Awaiter>;

  template <typename Handler>
  static Slot slot_of(const Handler& handler) {
    return get_associated_cancellation_slot(handler);
  }
};

}  // namespace detail

// Asio's own specialisation ignores the signature's return type, so another one still reaches it.
template <typename Executor, typename... Results>
class async_result<use_awaitable_t<Executor>, void(Results...)>
    : public ::halfdone::detail::GatedResult<
          detail::TypesForHalfdone, async_result<use_awaitable_t<Executor>, int(Results...)>> {};

}  // namespace HALFDONE_ASIO

// The constraint makes this a better match than Asio's own.
template <typename T, typename Executor, typename... Arguments>
  requires true
struct std::coroutine_traits<HALFDONE_ASIO::awaitable<T, Executor>, Arguments...> {
  using promise_type =
      ::halfdone::detail::PromiseFor<HALFDONE_ASIO::detail::TypesForHalfdone, T, Executor>;
};

#undef HALFDONE_ASIO
