// A send or receive on one of Asio's channels, as a call that produces or consumes a message.
#pragma once

#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "halfdone/detail/probe.hpp"

namespace halfdone::detail {

template <typename T>
concept ErrorCode = requires(const T& code) { code.category(); };

// Only these are copied and printed: a program that merely links the adapter must still compile.
template <typename T>
concept PlainPart = std::is_arithmetic_v<T> || std::is_same_v<T, std::string> || ErrorCode<T>;

// Reads a message from the arguments of a completion handler.
struct Message {
  template <typename... Parts>
  void operator()(const Parts&... parts) {
    (add(parts), ...);
  }

  template <typename... Parts>
  void add(const std::tuple<Parts...>& parts) {
    std::apply(*this, parts);
  }

  template <typename Part>
  void add(const Part& part) {
    if constexpr (ErrorCode<Part>) {
      is_error = static_cast<bool>(part);
    } else if constexpr (std::is_same_v<Part, std::string>) {
      text = '"' + part + '"';
    } else if constexpr (std::is_arithmetic_v<Part>) {
      text = std::to_string(part);
    }
  }

  std::string text = "a message";
  bool is_error = false;
};

template <typename Argument>
void read_payload(Message& /*unused*/, const Argument& /*unused*/) {}

template <template <typename...> class Payload, PlainPart... Parts>
  requires requires(Payload<void(Parts...)> payload, Message& message) { payload.receive(message); }
void read_payload(Message& message, const Payload<void(Parts...)>& payload) {
  Payload<void(Parts...)>(payload).receive(message);
}

class ChannelCall {
 public:
  bool is_open() const { return call_ != 0; }

  void begin(const void* channel, StackId stack, const Message* sent) {
    sends_ = sent != nullptr;
    const char* name = sends_ ? "channel::async_send" : "channel::async_receive";
    probe.declare(sends_ ? Role::produces : Role::consumes, name, "", "", "", "");
    call_ = probe.native_call(name, stack, channel, sends_ ? sent->text.c_str() : nullptr);
  }

  void end(const Message& completion) {
    const bool received = !sends_ && !completion.is_error;
    probe.native_return(std::exchange(call_, 0),
                        completion.is_error ? CallOutcome::raised : CallOutcome::returned,
                        received ? completion.text.c_str() : nullptr);
  }

 private:
  CallId call_ = 0;
  bool sends_ = false;
};

}  // namespace halfdone::detail
